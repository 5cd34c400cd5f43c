//! The work that the threads of one walk share.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::files::Deferred;
use super::parts::Part;
use super::place::Place;
use crate::Error;

pub enum Task {
    List(Arc<Place>),
    Visit(Part),
    Hash(Box<Deferred>),
}

pub enum Next {
    Task(Task),
    NotYet,
    Done,
}

pub struct Queue {
    state: Mutex<State>,
    changed: Condvar,
    failed: AtomicBool,
    hungry: AtomicBool,
}

#[derive(Default)]
struct State {
    /// Last in, first out, which keeps the stack short and the next folder near the last.
    stack: Vec<Task>,
    /// By size and then position. They wait for the folders and go largest first, so that the
    /// lanes and the threads all run dry at about the same time.
    deferred: BTreeMap<(u64, u32, usize), Box<Deferred>>,
    /// How many deferred files the threads have in their lanes.
    hashing: usize,
    /// How many threads there may be. It is 0 until the tree has proved worth more than one.
    allowed: usize,
    threads: usize,
    waiting: usize,
    stopped: bool,
    error: Option<Error>,
}

impl State {
    fn queued(&self) -> usize {
        self.stack.len() + self.deferred.len()
    }
}

impl Queue {
    pub fn new(first: Task) -> Self {
        let state = Mutex::new(State { stack: vec![first], threads: 1, ..State::default() });
        Self { state, changed: Condvar::new(), failed: false.into(), hungry: true.into() }
    }

    /// Adds tasks, and returns how many threads the caller must now start.
    ///
    /// `allowed` gives the most that there may be, once it is worth having several.
    pub fn push(
        &self,
        tasks: impl IntoIterator<Item = Task>,
        allowed: impl FnOnce() -> Option<usize>,
    ) -> usize {
        let mut state = self.lock();
        for task in tasks {
            match task {
                Task::Hash(file) => {
                    _ = state.deferred.insert((file.stamp.size, file.part, file.index), file)
                }
                task => state.stack.push(task),
            }
        }
        if state.allowed == 0 {
            state.allowed = allowed().unwrap_or(0);
        }
        let vacancies = state.allowed.saturating_sub(state.threads);
        let recruits = state.queued().saturating_sub(state.waiting).min(vacancies);
        state.threads += recruits;
        for _ in 0..state.waiting.min(state.queued()) {
            self.changed.notify_one();
        }
        self.note_hunger(&state);
        recruits
    }

    /// Takes back a thread that could not be started.
    pub fn dismiss(&self) {
        let mut state = self.lock();
        state.threads -= 1;
        state.allowed = state.threads;
    }

    /// Finds work for a thread that has `hashing` deferred files, and last said `reported`.
    ///
    /// With `patience` the thread has nothing else to do, and waits that long.
    pub fn next(&self, hashing: usize, reported: &mut usize, patience: Option<Duration>) -> Next {
        let mut state = self.lock();
        state.hashing -= *reported - hashing;
        *reported = hashing;
        if let Some(patience) = patience.filter(|_| state.queued() == 0 && !state.stopped) {
            state.waiting += 1;
            if state.waiting == state.threads {
                self.stop(state);
                return Next::Done;
            }
            self.note_hunger(&state);
            state = self
                .changed
                .wait_timeout(state, patience)
                .unwrap_or_else(PoisonError::into_inner)
                .0;
            state.waiting -= 1;
        }
        if state.stopped {
            return Next::Done;
        }
        let mut task = state.stack.pop();
        // A few huge files finish sooner on a thread each than in the lanes of one.
        let fair_share = (state.deferred.len() + state.hashing).div_ceil(state.threads);
        if task.is_none()
            && hashing < fair_share
            && let Some((_, file)) = state.deferred.pop_last()
        {
            state.hashing += 1;
            *reported += 1;
            task = Some(Task::Hash(file));
        }
        self.note_hunger(&state);
        task.map_or(Next::NotYet, Next::Task)
    }

    /// Stops every thread. The first error is the walk's result.
    pub fn fail(&self, error: Error) {
        let mut state = self.lock();
        state.error.get_or_insert(error);
        self.failed.store(true, Relaxed);
        self.stop(state);
    }

    pub fn take_error(&self) -> Option<Error> {
        self.lock().error.take()
    }

    pub fn has_failed(&self) -> bool {
        self.failed.load(Relaxed)
    }

    /// Whether a thread is, or could be, free to take a task at once.
    pub fn is_hungry(&self) -> bool {
        self.hungry.load(Relaxed)
    }

    fn note_hunger(&self, state: &State) {
        let hungry =
            state.allowed == 0 || state.waiting + state.allowed > state.threads + state.queued();
        if hungry != self.is_hungry() {
            self.hungry.store(hungry, Relaxed);
        }
    }

    fn stop(&self, mut state: MutexGuard<'_, State>) {
        state.stopped = true;
        if state.threads > 1 {
            self.changed.notify_all();
        }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
