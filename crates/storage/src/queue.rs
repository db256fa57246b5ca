//! Taking turns without blocking a thread, strictly in the order of arrival.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Poll, Waker};

#[derive(Clone, Default)]
pub struct Queue(Arc<Mutex<BTreeMap<u64, Option<Waker>>>>);

/// A place in a queue, given up on drop, whether or not its turn has come.
pub struct Turn {
    queue: Queue,
    ticket: u64,
}

impl Queue {
    pub fn join(&self) -> Turn {
        let mut waiting = self.0.lock().unwrap();
        let ticket = waiting.last_key_value().map_or(0, |(last, _)| last + 1);
        waiting.insert(ticket, None);
        Turn { queue: self.clone(), ticket }
    }

    pub async fn enter(&self) -> Turn {
        let turn = self.join();
        turn.wait().await;
        turn
    }
}

impl Turn {
    /// Resolves once all who joined earlier have left.
    pub fn wait(&self) -> impl Future<Output = ()> + Send {
        std::future::poll_fn(|context| {
            let mut waiting = self.queue.0.lock().unwrap();
            if waiting.keys().next() == Some(&self.ticket) {
                return Poll::Ready(());
            }
            waiting.insert(self.ticket, Some(context.waker().clone()));
            Poll::Pending
        })
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let mut waiting = self.queue.0.lock().unwrap_or_else(PoisonError::into_inner);
        let own = waiting.remove(&self.ticket);
        let next = waiting.values_mut().next().and_then(Option::take);
        // A waker may run or drop a task that holds another turn.
        drop((waiting, own));
        if let Some(next) = next {
            next.wake();
        }
    }
}
