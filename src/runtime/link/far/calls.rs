//! Passes an agent's calls of `helmroom` to the near side, which runs them.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};

use super::connection::Connection;
use super::returning::Returner;
use crate::logging::LogFailure;
use crate::runtime::link::frames::PART;
use crate::runtime::link::messages::{CallId, Order, Report};
use crate::runtime::sandbox::relay::Request;

type Answers = HashMap<CallId, mpsc::Sender<(Order, Vec<u8>)>>;

#[derive(Default)]
pub struct OpenCalls {
    count: AtomicU64,
    answers: Mutex<Answers>,
}

impl OpenCalls {
    fn answers(&self) -> MutexGuard<'_, Answers> {
        self.answers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn pass_on(&self, call: CallId, order: Order, payload: Vec<u8>) {
        if let Some(caller) = self.answers().get(&call) {
            // Sending fails only if the caller has just gone.
            let _ = caller.send((order, payload));
        }
    }
}

/// Answers one call. The work so far is sent ahead of it, since the command may look at that.
pub fn answer(mut stream: UnixStream, connection: &Arc<Connection>, work: &Arc<Returner>) -> io::Result<()> {
    let Request { arguments, streams: [input, output, errors], reads_input } = Request::receive(&stream)?;
    let (calls, (to_caller, answers)) = (&connection.calls, mpsc::channel());
    let call = CallId(calls.count.fetch_add(1, Ordering::Relaxed));
    calls.answers().insert(call, to_caller);
    work.send().or_log("send the work before a call");
    let is_server = arguments.iter().any(|word| word == "mcp");
    connection.sender.send(&Report::Call { call, arguments });

    let (passing, work) = (connection.clone(), work.clone());
    std::thread::spawn(move || {
        let (mut input, mut part) = (File::from(input), vec![0; PART]);
        // Any other command must leave its input to whatever the agent runs next.
        while reads_input && let Ok(count @ 1..) = input.read(&mut part) {
            if is_server {
                work.send().or_log("send the work before a request");
            }
            passing.sender.send_with(&Report::CallInput(call), &part[..count]);
        }
        passing.sender.send(&Report::CallInput(call));
    });
    let (watching, mut caller) = (connection.clone(), stream.try_clone()?);
    std::thread::spawn(move || {
        // The copy ends when the caller has gone, whether cleanly or with an error.
        let _ = io::copy(&mut caller, &mut io::sink());
        watching.calls.answers().remove(&call);
        watching.sender.send(&Report::CallAbandoned(call));
    });

    let (mut output, mut errors) = (File::from(output), File::from(errors));
    for (order, payload) in answers {
        let target = match order {
            Order::CallEnded { status, .. } => return stream.write_all(&[status]),
            Order::CallOutput { is_error: true, .. } => &mut errors,
            _ => &mut output,
        };
        // A caller may close its output early, as `head` does, and still wants the status.
        let _ = target.write_all(&payload);
    }
    Ok(())
}
