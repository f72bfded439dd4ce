//! Cuts the stream into frames. Each has two lengths of four bytes, a message in JSON, and a payload.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::marker::PhantomData;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::logging::LogFailure;

/// Anything long is sent in parts of this size, so that pings and stops get in between.
pub const PART: usize = 32 << 10;
/// A sender waits while this many frames are ahead of its own.
const FRAMES_BUFFERED: usize = 8;
/// Even urgent frames are dropped behind this many, since the other side then reads nothing.
const MOST_FRAMES: usize = 256;

pub struct Frame<M> {
    pub message: M,
    pub payload: Vec<u8>,
    /// The frame took this many bytes.
    pub size: usize,
}

/// Reads one frame of at most `longest` bytes. The error is `InvalidData` for anything that is no frame.
pub fn read<M: DeserializeOwned>(stream: &mut impl Read, longest: usize) -> io::Result<Frame<M>> {
    let mut length = || {
        let mut bytes = [0; 4];
        stream.read_exact(&mut bytes).map(|()| u32::from_be_bytes(bytes) as usize)
    };
    let (message_length, payload_length) = (length()?, length()?);
    let size = message_length.saturating_add(payload_length);
    if size > longest {
        return Err(io::Error::new(io::ErrorKind::InvalidData, format!("a message of {size} bytes")));
    }
    let mut bytes = vec![0; size];
    stream.read_exact(&mut bytes)?;
    let payload = bytes.split_off(message_length);
    // The parser's own message is left out, since it can quote a secret.
    let message = serde_json::from_slice(&bytes)
        .map_err(|_| io::Error::new(io::ErrorKind::InvalidData, "a message that cannot be read"))?;
    Ok(Frame { message, payload, size })
}

fn encode(message: &impl Serialize, payload: &[u8]) -> io::Result<Vec<u8>> {
    let message = serde_json::to_vec(message)?;
    let length = |bytes: &[u8]| u32::try_from(bytes.len()).map(u32::to_be_bytes).map_err(io::Error::other);
    Ok([&length(&message)?[..], &length(payload)?, &message, payload].concat())
}

/// Sends messages from any thread. What is sent after the stream has closed is dropped, since the side that
/// reads finds the loss and reports it.
pub struct Sender<M>(Arc<Queue>, PhantomData<fn(M)>);

#[derive(Default)]
struct Queue {
    state: Mutex<QueueState>,
    changed: Condvar,
}

#[derive(Default)]
struct QueueState {
    frames: VecDeque<Vec<u8>>,
    is_closed: bool,
}

impl Queue {
    fn once(&self, is_ready: impl Fn(&QueueState) -> bool) -> MutexGuard<'_, QueueState> {
        let state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = self.changed.wait_while(state, |state| !state.is_closed && !is_ready(state));
        waited.unwrap_or_else(PoisonError::into_inner)
    }

    fn close(&self) {
        self.once(|_| true).is_closed = true;
        self.changed.notify_all();
    }

    fn write_to(&self, mut stream: impl Write) -> io::Result<()> {
        loop {
            let Some(frame) = self.once(|state| !state.frames.is_empty()).frames.pop_front() else {
                return Ok(());
            };
            self.changed.notify_all();
            stream.write_all(&frame)?;
        }
    }
}

impl<M> Clone for Sender<M> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<M: Serialize> Sender<M> {
    pub fn start(stream: impl Write + Send + 'static) -> Self {
        let queue = Arc::new(Queue::default());
        let sender = Self(queue.clone(), PhantomData);
        std::thread::spawn(move || {
            if let Err(error) = queue.write_to(stream) {
                tracing::debug!("a link took no more: {error}");
            }
            queue.close();
        });
        sender
    }

    pub fn send(&self, message: &M) {
        self.send_with(message, &[]);
    }

    pub fn send_with(&self, message: &M, payload: &[u8]) {
        self.push(message, payload, |state| state.frames.len() < FRAMES_BUFFERED);
    }

    /// Never waits.
    pub fn send_urgently(&self, message: &M) {
        self.push(message, &[], |_| true);
    }

    /// Sends all that `source` gives, as the payloads of copies of the message.
    pub fn send_all(&self, message: &M, mut source: impl Read) -> io::Result<()> {
        let mut part = vec![0; PART];
        loop {
            match source.read(&mut part)? {
                0 => return Ok(()),
                _ if self.is_closed() => return Ok(()),
                count => self.send_with(message, &part[..count]),
            }
        }
    }

    fn push(&self, message: &M, payload: &[u8], has_room: impl Fn(&QueueState) -> bool) {
        // The other side would wait for ever for a message that was left out.
        let Some(frame) = encode(message, payload).or_log("encode a message") else { return self.close() };
        let mut state = self.0.once(has_room);
        if !state.is_closed && state.frames.len() < MOST_FRAMES {
            state.frames.push_back(frame);
            self.0.changed.notify_all();
        }
    }

    pub fn is_closed(&self) -> bool {
        self.0.once(|_| true).is_closed
    }

    /// Frees every sender that waits. The stream is closed once the frames so far have been written.
    pub fn close(&self) {
        self.0.close();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_passes_whole_and_a_cut_frame_does_not() {
        crate::fuzzing::fuzz(include_str!("frames.rs"), |text| {
            let sent = encode(&text, text.as_bytes()).unwrap();
            let frame = read::<String>(&mut &sent[..], 1 << 20).unwrap();
            assert_eq!((&*frame.message, &*frame.payload), (text, text.as_bytes()));
            assert!(read::<String>(&mut &sent[..sent.len() - 1], 1 << 20).is_err());
            assert!(
                read::<String>(&mut text.as_bytes(), 1 << 20)
                    .ok()
                    .is_none_or(|frame| frame.size < text.len())
            );
        });
    }
}
