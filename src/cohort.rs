//! Takes the calls that are ready through each stage together.
//!
//! A call runs through more code than a processor's caches hold, so one after another they would each load all of it.
//! No call waits for another to arrive: it only lets those go first that the runtime could run at once.

#[cfg(test)]
mod tests;

use std::cell::Cell;
use std::future::poll_fn;
use std::task::Poll;

/// Giving way to nobody only wakes another thread. So a thread whose calls come alone does it at this many stages,
/// which is more than one call has...
const TRIES: u32 = 8;
/// ...out of this many, to notice when that changes.
const PERIOD: u32 = 256;

/// What a call does next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Check,
    Record,
    Send,
    Inspect,
    Reply,
}

thread_local! {
    static LAST: Cell<Option<Stage>> = const { Cell::new(None) };
    /// How many stages were begun on this thread since two calls in a row began the same.
    static ALONE: Cell<u32> = const { Cell::new(0) };
}

/// Lets the other ready calls come as far as `stage`.
pub fn gather(stage: Stage) -> impl Future<Output = ()> {
    let alone = if LAST.replace(Some(stage)) == Some(stage) { 0 } else { (ALONE.get() + 1) % PERIOD };
    ALONE.set(alone);
    let mut gives_way = alone < TRIES;
    // tokio's `yield_now` would ask the kernel for events as well.
    poll_fn(move |cx| {
        if !std::mem::take(&mut gives_way) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
}
