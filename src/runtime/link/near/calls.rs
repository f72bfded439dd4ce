//! Runs the `helmroom` commands that an agent calls on the far side, as those from a sandbox are run.

use std::collections::HashMap;
use std::io::{self, Write};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::mpsc::{self, SyncSender};

use crate::logging::LogFailure;
use crate::platform::ProcessId;
use crate::runtime::link::frames::{PART, Sender};
use crate::runtime::link::messages::{CallId, Order};
use crate::runtime::sandbox::relay::{CommandRelay, end_abandoned};
use crate::runtime::subprocess::{own_program, shell_status};

const MOST_AT_ONCE: usize = 32;
/// A call is ended if it leaves this many parts of its input unread.
const PARTS_BUFFERED: usize = 128;

pub struct Calls {
    relay: CommandRelay,
    sender: Sender<Order>,
    open: HashMap<CallId, OpenCall>,
    /// Each running command holds a copy, whether or not the far side still waits for it.
    running: Arc<()>,
}

/// Dropping this ends the command.
struct OpenCall {
    input: Option<SyncSender<Vec<u8>>>,
    process: Option<ProcessId>,
}

impl Drop for OpenCall {
    fn drop(&mut self) {
        if let Some(process) = self.process.take().filter(ProcessId::is_alive) {
            std::thread::spawn(move || end_abandoned(&process));
        }
    }
}

impl Calls {
    pub fn new(relay: CommandRelay, sender: Sender<Order>) -> Self {
        Self { relay, sender, open: HashMap::new(), running: Arc::default() }
    }

    pub fn start(&mut self, call: CallId, arguments: &[String]) {
        self.open.retain(|_, open| open.process.as_ref().is_some_and(ProcessId::is_alive));
        match self.spawn(call, arguments) {
            Ok(open) => drop(self.open.insert(call, open)),
            Err(error) => {
                let complaint = format!("helmroom: {error}\n");
                self.sender.send_with(&Order::CallOutput { call, is_error: true }, complaint.as_bytes());
                self.sender.send(&Order::CallEnded { call, status: 1 });
            }
        }
    }

    fn spawn(&self, call: CallId, arguments: &[String]) -> io::Result<OpenCall> {
        if Arc::strong_count(&self.running) > MOST_AT_ONCE {
            return Err(io::ErrorKind::ResourceBusy.into());
        }
        let mut command = self.relay.command(&own_program().map_err(io::Error::other)?);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn()?;
        let (process, (input, parts)) =
            (ProcessId::of(child.id()), mpsc::sync_channel::<Vec<u8>>(PARTS_BUFFERED));
        if let Some(mut stdin) = child.stdin.take() {
            // The write fails once the command has exited, and its status tells the rest.
            std::thread::spawn(move || parts.iter().try_for_each(|part| stdin.write_all(&part)));
        }
        let (sender, running) = (self.sender.clone(), self.running.clone());
        std::thread::spawn(move || {
            let pass_on = |stream: &mut dyn io::Read, is_error| {
                sender
                    .send_all(&Order::CallOutput { call, is_error }, stream)
                    .or_log("pass on a call's output")
            };
            let (output, errors) = (child.stdout.take(), child.stderr.take());
            std::thread::scope(|scope| {
                scope.spawn(|| errors.map(|mut errors| pass_on(&mut errors, true)));
                output.map(|mut output| pass_on(&mut output, false))
            });
            let status = child.wait().or_log("wait for a relayed command").map_or(1, shell_status);
            sender.send(&Order::CallEnded { call, status });
            drop(running);
        });
        Ok(OpenCall { input: Some(input), process })
    }

    /// An empty part closes the input.
    pub fn add_input(&mut self, call: CallId, part: Vec<u8>) {
        let Some(open) = self.open.get_mut(&call) else { return };
        if part.is_empty() {
            open.input = None;
        } else if part.len() > PART || open.input.as_ref().is_some_and(|input| input.try_send(part).is_err())
        {
            self.abandon(call);
        }
    }

    pub fn abandon(&mut self, call: CallId) {
        self.open.remove(&call);
    }
}
