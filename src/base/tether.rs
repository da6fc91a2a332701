//! What joins the handles, on any thread, to the engine and its host.

use std::fmt;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};
use std::time::Duration;

use super::{Branch, EventLog, lock};

/// The few things that handles need from the world, on whichever thread they are used.
///
/// [`SystemHost`](crate::engine::SystemHost) is the ordinary one; a simulation has its own.
pub trait Host: Send + Sync + 'static {
    /// The wall clock, in milliseconds since 1970. It stamps records and dates certificates, and
    /// may jump.
    fn unix_millis(&self) -> i64;

    /// A monotonic clock, from any origin. A consumer with [locks](crate::ConsumerBuilder::locks) reads it
    /// at each hand-over of records, since the engine may not have run for a while.
    fn uptime(&self) -> Duration;

    /// A random number for each new engine. Jitter and unkeyed partitioning derive from it. SASL's nonces
    /// are two more, so outside a simulation it must not be predictable.
    fn seed(&self) -> u64;

    /// Tells of a loss, or of a setting that is ignored, that no caller has heard of.
    fn report_loss(&self, message: &str);

    /// Whether the process can end without dropping the engine, as it can when the driver has a thread
    /// of its own. Dropping the last handle with records unsent is then reported at once.
    fn is_detached(&self) -> bool {
        false
    }

    /// Hears that the client has taken one of its recovery paths. It must not call the client.
    #[doc(hidden)]
    fn reached(&self, _: Branch) {}

    /// Lets the executor run its other tasks. Async handles call it after a bounded amount of work.
    fn yield_now(&self) -> Pin<Box<dyn Future<Output = ()> + Send>> {
        let mut yielded = false;
        Box::pin(std::future::poll_fn(move |cx| {
            if std::mem::replace(&mut yielded, true) {
                return Poll::Ready(());
            }
            cx.waker().wake_by_ref();
            Poll::Pending
        }))
    }
}

/// Work that takes a while or may block: compressing with gzip or zstd, a step of SASL, or a call to a
/// provider of tokens, certificates or offsets.
///
/// Run it on any thread, in any order with other jobs. It gives its result to the engine and wakes
/// it. If one that compresses is dropped, the engine does the work itself; any other fails.
pub struct Job {
    work: Box<dyn FnOnce() + Send>,
    pub(super) may_block: bool,
}

impl Job {
    pub(crate) fn new(signal: Arc<Signal>, work: impl FnOnce() + Send + 'static) -> Self {
        /// Fields drop in order, so the engine wakes after the work has answered or been dropped.
        struct Guarded<F>(Option<F>, RaiseOnDrop);
        struct RaiseOnDrop(Arc<Signal>);
        impl Drop for RaiseOnDrop {
            fn drop(&mut self) {
                self.0.raise();
            }
        }
        let guarded = Guarded(Some(work), RaiseOnDrop(signal));
        let work = Box::new(move || {
            let mut guarded = guarded;
            guarded.0.take().into_iter().for_each(|work| work());
            drop(guarded.1);
        });
        Self { work, may_block: false }
    }

    /// Whether it may wait for I/O or for the user's code, and so should not take the place of one that computes.
    pub fn may_block(&self) -> bool {
        self.may_block
    }

    /// Does the work.
    pub fn run(self) {
        (self.work)();
    }
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job").finish_non_exhaustive()
    }
}

/// Tells the engine that there is something for it to look at.
#[derive(Debug, Default)]
pub(crate) struct Signal {
    /// The batches that have no result yet.
    pub unsent: AtomicUsize,
    raised: AtomicBool,
    /// Whether any mailbox has had a letter.
    mail: AtomicBool,
    waker: Mutex<Option<Waker>>,
}

impl std::task::Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.raise();
    }
}

impl Signal {
    pub fn raise(&self) {
        if !self.raised.swap(true, Ordering::SeqCst) {
            self.wake_engine();
        }
    }

    /// Whether the signal was raised since the last call.
    pub fn take(&self) -> bool {
        self.raised.load(Ordering::SeqCst) && self.raised.swap(false, Ordering::SeqCst)
    }

    /// Whether a mailbox has had a letter since the last call.
    pub fn take_mail(&self) -> bool {
        self.mail.load(Ordering::SeqCst) && self.mail.swap(false, Ordering::SeqCst)
    }

    pub fn set_waker(&self, waker: &Waker) {
        let mut held = lock(&self.waker);
        if !held.as_ref().is_some_and(|held| held.will_wake(waker)) {
            *held = Some(waker.clone());
            drop(held);
            if self.raised.load(Ordering::SeqCst) {
                self.wake_engine();
            }
        }
    }

    fn wake_engine(&self) {
        let waker = lock(&self.waker).clone();
        waker.into_iter().for_each(Waker::wake);
    }
}

/// What the engine and all of its handles share.
#[derive(Clone)]
pub(crate) struct Surroundings {
    pub host: Arc<dyn Host>,
    pub signal: Arc<Signal>,
    pub events: EventLog,
}

impl Surroundings {
    pub fn reached(&self, branch: Branch) {
        tracing::trace!(?branch, "a recovery path is taken");
        self.host.reached(branch);
    }
}

/// Held by handles, to keep something of the engine's alive. The engine holds it weakly, and wakes
/// when the last holder is gone.
pub(crate) struct Tether {
    pub surroundings: Surroundings,
    parent: Option<Arc<Tether>>,
}

impl Tether {
    pub fn new(surroundings: Surroundings) -> Arc<Self> {
        Arc::new(Self { surroundings, parent: None })
    }

    /// A tether for one producer or consumer, which keeps the client alive as well.
    pub fn child(self: &Arc<Self>) -> Arc<Self> {
        Arc::new(Self { surroundings: self.surroundings.clone(), parent: Some(self.clone()) })
    }
}

impl Drop for Tether {
    fn drop(&mut self) {
        let Surroundings { host, signal, .. } = &self.surroundings;
        if let (None, unsent @ 1.., true) =
            (&self.parent, signal.unsent.load(Ordering::SeqCst), host.is_detached())
        {
            host.report_loss(&format!(
                "the client was dropped without close; {unsent} batch(es) are lost if the process ends now"
            ));
        }
        signal.raise();
    }
}

/// Things for the engine, from any thread. Once it is closed, what is posted is dropped, which
/// answers any reply inside with [`Error::Closed`](super::Error::Closed).
pub(crate) struct Mailbox<T> {
    letters: Arc<Mutex<Option<Vec<T>>>>,
    signal: Arc<Signal>,
}

impl<T> Mailbox<T> {
    pub fn new(signal: Arc<Signal>) -> Self {
        Self { letters: Arc::new(Mutex::new(Some(Vec::new()))), signal }
    }

    /// Returns whether the mailbox was open.
    pub fn post(&self, letter: T) -> bool {
        let mut guard = lock(&self.letters);
        let Some(letters) = &mut *guard else {
            drop(guard);
            return false;
        };
        letters.push(letter);
        drop(guard);
        self.signal.mail.store(true, Ordering::SeqCst);
        self.signal.raise();
        true
    }

    /// Takes what has come. With `close`, whatever comes after is refused.
    pub fn take(&self, close: bool) -> Vec<T> {
        let mut letters = lock(&self.letters);
        if close { letters.take() } else { letters.as_mut().map(std::mem::take) }.unwrap_or_default()
    }
}

impl<T> Clone for Mailbox<T> {
    fn clone(&self) -> Self {
        Self { letters: self.letters.clone(), signal: self.signal.clone() }
    }
}
