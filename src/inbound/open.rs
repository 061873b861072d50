//! What is open between the gateway and `initialize`-era hosts, so that a later message can find it by its id:
//! a call that a host may cancel, or a question that it may answer.

use std::sync::{Arc, Mutex, MutexGuard};

use foldhash::HashMap;
use http::HeaderMap;
use tokio::sync::oneshot;

use crate::auth::{Caller, CallerId};
use crate::mcp::header;
use crate::sync::lock;

/// An entry lives no longer than its request, so the limits on connections and calls bound the table.
pub(super) struct Open<T>(Mutex<HashMap<Key, Option<oneshot::Sender<T>>>>);

/// Hosts number their requests from the same start, so an id means something only within a caller's session.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Key {
    caller: CallerId,
    session_and_id: Arc<[u8]>,
}

/// A place in the table, given up on drop.
pub(super) struct Place<T> {
    table: Arc<Open<T>>,
    /// Absent when something else is open under the same id, which then keeps the place.
    held: Option<(Key, oneshot::Receiver<T>)>,
}

impl<T> Open<T> {
    pub fn new() -> Arc<Self> {
        Arc::new(Self(Mutex::default()))
    }

    pub fn enter(self: &Arc<Self>, key: Key) -> Place<T> {
        let (sender, receiver) = oneshot::channel();
        let mut entries = self.entries();
        let is_free = !entries.contains_key(&key);
        if is_free {
            entries.insert(key.clone(), Some(sender));
        }
        Place { table: self.clone(), held: is_free.then_some((key, receiver)) }
    }

    pub fn holds(&self, key: &Key) -> bool {
        self.entries().get(key).is_some_and(Option::is_some)
    }

    pub fn notify(&self, key: &Key, value: T) {
        // The entry stays until its place is dropped, so that a place never removes a successor's.
        if let Some(sender) = self.entries().get_mut(key).and_then(Option::take) {
            let _ = sender.send(value);
        }
    }

    /// Notifies all that is open in a session, which is named by a key with an empty id.
    pub fn notify_session(&self, session: &Key)
    where
        T: Default,
    {
        for (key, sender) in self.entries().iter_mut() {
            if key.caller == session.caller
                && key.session_and_id.starts_with(&session.session_and_id)
                && let Some(sender) = sender.take()
            {
                let _ = sender.send(T::default());
            }
        }
    }

    fn entries(&self) -> MutexGuard<'_, HashMap<Key, Option<oneshot::Sender<T>>>> {
        lock(&self.0)
    }
}

impl Key {
    /// `id` is JSON text.
    pub fn new(caller: &Caller, headers: &HeaderMap, id: &[u8]) -> Self {
        let session = headers.get(header::SESSION_ID).map_or(&[][..], |id| id.as_bytes());
        Self { caller: caller.id(), session_and_id: [session, b"\n", id].concat().into() }
    }
}

impl<T> Place<T> {
    /// Resolves at most once. Cancel-safe.
    pub async fn notified(&mut self) -> T {
        if let Some((_, receiver)) = self.held.as_mut().filter(|(_, receiver)| !receiver.is_terminated())
            && let Ok(value) = receiver.await
        {
            return value;
        }
        std::future::pending().await
    }
}

impl<T> Drop for Place<T> {
    fn drop(&mut self) {
        if let Some((key, _)) = &self.held {
            self.table.entries().remove(key);
        }
    }
}
