//! The live contexts, and each thread's stack of current ones.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use std::sync::{Arc, RwLock};

use super::context::Context;
use super::{Handle, device};
use crate::status::{CONTEXT_IS_DESTROYED, INVALID_CONTEXT, Outcome, violation};

pub static CONTEXTS: RwLock<BTreeMap<Handle, Arc<Context>>> = RwLock::new(BTreeMap::new());

pub fn with_stack<R>(action: impl FnOnce(&mut Vec<Handle>) -> R) -> R {
    thread_local! {
        // Never dropped, so that the caller's own thread-local destructors can still use it.
        static STACK: RefCell<ManuallyDrop<Vec<Handle>>> =
            const { RefCell::new(ManuallyDrop::new(Vec::new())) };
    }
    STACK.with_borrow_mut(|stack| action(stack))
}

pub fn find(handle: Handle) -> Outcome<Arc<Context>> {
    let context = CONTEXTS.read().unwrap().get(&handle).cloned();
    context.ok_or_else(|| {
        violation(CONTEXT_IS_DESTROYED, format!("context {handle} is destroyed or never existed"))
    })
}

/// The calling thread's context, or the sticky error that has ruined it.
pub fn context() -> Outcome<Arc<Context>> {
    device::all()?;
    let handle = with_stack(|stack| stack.last().copied());
    let missing = || violation(INVALID_CONTEXT, "this thread has no current context");
    let context = find(handle.ok_or_else(missing)?)?;
    context.check()?;
    Ok(context)
}
