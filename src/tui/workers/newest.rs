//! A thread that does only the newest of the jobs that it is given.

use std::sync::mpsc::{self, SyncSender, TrySendError};
use std::sync::{Arc, Mutex, PoisonError};

/// A job is dropped as soon as a newer one replaces it, since it may hold a whole snapshot.
#[derive(Clone)]
pub struct NewestWorker<T> {
    waiting: Arc<Mutex<Option<T>>>,
    wake: SyncSender<()>,
}

impl<T: Send + 'static> NewestWorker<T> {
    pub fn spawn(mut work: impl FnMut(T) + Send + 'static) -> Self {
        let (waiting, (wake, woken)) = (Arc::new(Mutex::new(None)), mpsc::sync_channel(1));
        let worker = Self { waiting: waiting.clone(), wake };
        std::thread::spawn(move || {
            for job in woken.iter().filter_map(|()| exchange(&waiting, None)) {
                work(job);
            }
        });
        worker
    }

    pub fn send(&self, job: T) {
        exchange(&self.waiting, Some(job));
        // A full channel means that the thread is about to look anyway.
        if let Err(TrySendError::Disconnected(())) = self.wake.try_send(()) {
            tracing::warn!(target: "helmroom", "could not hand a job to a worker, which has ended");
        }
    }
}

fn exchange<T>(waiting: &Mutex<Option<T>>, job: Option<T>) -> Option<T> {
    std::mem::replace(&mut waiting.lock().unwrap_or_else(PoisonError::into_inner), job)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_busy_worker_keeps_only_the_newest_job_and_then_does_it() {
        let ((report, started), (go_on, gate)) = (mpsc::channel(), mpsc::channel());
        let worker = NewestWorker::spawn(move |job: Arc<u8>| {
            report.send(*job).unwrap();
            gate.recv().unwrap_or_default()
        });
        let jobs = [1, 2, 3].map(Arc::new);
        worker.send(jobs[0].clone());
        assert_eq!(started.recv(), Ok(1));
        worker.send(jobs[1].clone());
        worker.send(jobs[2].clone());
        assert_eq!(Arc::strong_count(&jobs[1]), 1);
        go_on.send(()).unwrap();
        assert_eq!(started.recv(), Ok(3));
    }
}
