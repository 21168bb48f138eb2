//! The markers that say where a map can run.

use crate::backend::{Backend, NativeBackend};
use crate::sealed::Sealed;

/// How a map is written: [`Native`] or [`Portable`]. The trait is sealed.
pub trait Code: Sealed {
    /// The code of this map followed by one in `C`. The first stage decides.
    type Then<C: Code>: Code;
    /// Whether it is [`Portable`].
    const PORTABLE: bool = false;
    /// Whether it is [`Unmapped`].
    const UNMAPPED: bool = false;
}

/// Plain Rust. It needs a [`NativeBackend`].
#[derive(Clone, Copy, Debug)]
pub struct Native;

/// A traced kernel, which every backend runs. Any plain Rust after it runs on the host.
#[derive(Clone, Copy, Debug)]
pub struct Portable;

/// No map yet: the items themselves. It needs a [`NativeBackend`].
#[derive(Clone, Copy, Debug)]
pub struct Unmapped;

impl Sealed for Native {}
impl Code for Native {
    type Then<C: Code> = Native;
}

impl Sealed for Portable {}
impl Code for Portable {
    type Then<C: Code> = Portable;
    const PORTABLE: bool = true;
}

impl Sealed for Unmapped {}
impl Code for Unmapped {
    type Then<C: Code> = C;
    const UNMAPPED: bool = true;
}

/// The kinds of code that the backend `B` runs.
pub trait RunsOn<B: ?Sized>: Code {}
impl<B: Backend + ?Sized> RunsOn<B> for Portable {}
impl<B: NativeBackend + ?Sized> RunsOn<B> for Native {}
impl<B: NativeBackend + ?Sized> RunsOn<B> for Unmapped {}
