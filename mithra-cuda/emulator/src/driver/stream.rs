//! Streams, whose work runs as late as the API allows, on the thread that waits for it.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use super::Handle;
use super::context::Context;
use super::work::Work;
use crate::status::Outcome;

pub struct Stream {
    pub handle: Handle,
    /// Whether its work is ordered with the null stream's.
    blocking: bool,
    queue: Mutex<VecDeque<Work>>,
    /// Held while its work runs, so that a second waiting thread does not return early.
    running: Mutex<()>,
}

impl Stream {
    pub fn new(handle: Handle, blocking: bool) -> Self {
        Self { handle, blocking, queue: Mutex::default(), running: Mutex::default() }
    }

    pub fn enqueue(&self, context: &Context, work: Work) {
        self.drain_predecessors(context);
        self.queue.lock().unwrap().push_back(work);
    }

    pub fn is_idle(&self) -> bool {
        self.queue.lock().unwrap().is_empty()
    }

    pub fn synchronise(&self, context: &Context) -> Outcome {
        self.drain_predecessors(context);
        self.drain(context);
        context.check()
    }

    /// The null stream waits for every blocking stream, and each of those waits for it.
    fn drain_predecessors(&self, context: &Context) {
        if self.handle == 0 {
            let blocking = created_streams(context).filter(|stream| stream.blocking);
            blocking.for_each(|stream| stream.drain(context));
        } else if self.blocking {
            context.null_stream.drain(context);
        }
    }

    fn drain(&self, context: &Context) {
        let _running = self.running.lock().unwrap();
        let queue = std::mem::take(&mut *self.queue.lock().unwrap());
        for work in queue {
            if let Err(code) = context.check().and_then(|()| work.perform(context, self.handle)) {
                context.error.get_or_init(|| code);
            }
        }
    }
}

pub fn synchronise_all(context: &Context) -> Outcome {
    // The null stream goes last, so that work that wrongly relies on it is caught.
    created_streams(context).for_each(|stream| stream.drain(context));
    context.null_stream.drain(context);
    context.check()
}

fn created_streams(context: &Context) -> impl Iterator<Item = Arc<Stream>> {
    let streams: Vec<_> = context.resources().streams.values().cloned().collect();
    streams.into_iter()
}
