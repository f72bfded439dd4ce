//! Runs the `helmroom` commands that are called inside a sandbox.
//!
//! The caller hands its arguments and standard streams to the keeper, which runs the command outside, as the
//! run's role and on the run's board.

use std::io::{self, BufRead, BufReader, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
};
use rustix::process::Signal;
use serde::{Deserialize, Serialize};

use super::SHARED_MOUNT;
pub use super::environment::BOARD;
use super::environment::trusted_path;
use crate::board::{RoleName, TaskId};
use crate::error::{AboutFile, Result};
use crate::language::Language;
use crate::logging::LogFailure;
use crate::platform::{self, ProcessId};
use crate::runtime::subprocess::{own_program, shell_status};
use crate::runtime::worktree::PrivateGitDir;
use crate::store::live::RELAY_SOCKET;

/// The keeper sets this variable for each command that it relays.
pub const MARK: &str = "HELMROOM_HATCH";
/// Lists the commands that the relay lets through; the rules then decide what the role may do with them. None
/// opens or runs a file that the caller names: the file of `--file` is opened inside, and comes as standard
/// input.
pub const COMMANDS: [&str; 30] = [
    "list",
    "show",
    "diff",
    "log",
    "check",
    "brief",
    "events",
    "status",
    "report",
    "cost",
    "next",
    "claim",
    "submit",
    "note",
    "ask",
    "ack",
    "tell",
    "mcp",
    "propose",
    "verdict",
    "respond",
    "advise",
    "intend",
    "split",
    "convention",
    "add",
    "assign",
    "set",
    "stop",
    "commit",
];
const LONGEST_REQUEST: u64 = 1 << 20;
/// A command whose caller has gone gets this long to finish by itself.
const ABANDONED_GRACE: std::time::Duration = std::time::Duration::from_secs(2);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct CommandRelay {
    pub role: RoleName,
    pub task: Option<TaskId>,
    pub folder: PathBuf,
    pub board: PathBuf,
}

/// Has the keeper run the command, and returns its exit status. Returns `None` outside a sandbox.
pub fn run_outside(arguments: &[String], input: Option<&Path>) -> Option<Result<u8>> {
    let socket = Path::new(SHARED_MOUNT).join(RELAY_SOCKET);
    socket.exists().then(|| {
        let input = input.map(|file| std::fs::File::open(file).about(file)).transpose()?;
        call(&socket, arguments, input.as_ref()).about(&socket)
    })
}

fn call(socket: &Path, arguments: &[String], input: Option<&std::fs::File>) -> io::Result<u8> {
    let mut stream = UnixStream::connect(socket)?;
    let (stdin, stdout, stderr) = (io::stdin(), io::stdout(), io::stderr());
    let streams = [input.map_or(stdin.as_fd(), AsFd::as_fd), stdout.as_fd(), stderr.as_fd()];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
    let mut enclosed = SendAncillaryBuffer::new(&mut space);
    enclosed.push(SendAncillaryMessage::ScmRights(&streams));
    rustix::net::sendmsg(&stream, &[IoSlice::new(b" ")], &mut enclosed, SendFlags::empty())?;
    stream.write_all(&[serde_json::to_vec(arguments)?, b"\n".to_vec()].concat())?;
    let mut status = [0];
    stream.read_exact(&mut status).map(|()| status[0])
}

impl CommandRelay {
    pub fn answer(
        &self,
        mut stream: UnixStream,
        private_git: Option<&Arc<PrivateGitDir>>,
        language: Language,
    ) -> io::Result<()> {
        let [stdin, stdout, stderr] = receive_streams(&stream)?;
        let mut request = Vec::new();
        BufReader::new((&stream).take(LONGEST_REQUEST)).read_until(b'\n', &mut request)?;
        // The parser's own message is left out, since it can quote the arguments.
        let arguments: Vec<String> = serde_json::from_slice(&request)
            .map_err(|_| io::Error::other("its arguments are not a JSON list"))?;
        let mut published = private_git.map_or(Ok(()), |private_git| private_git.publish());
        // Only `submit` needs the commits. Reading, asking and stopping matter most when something is wrong.
        if let Err(error) = &published
            && !arguments.iter().any(|word| word == "submit")
        {
            tracing::warn!("could not publish a sandbox's commits: {error}");
            published = Ok(());
        }
        let program = match published.and_then(|()| own_program()) {
            Ok(program) => program,
            Err(error) => {
                tracing::warn!("could not relay a command: {error}");
                writeln!(std::fs::File::from(stderr), "helmroom: {}", error.describe(language))?;
                return stream.write_all(&[1]);
            }
        };
        let stdin = match private_git.filter(|_| arguments.iter().any(|word| word == "mcp")) {
            Some(private_git) => publishing_first(stdin, private_git.clone())?,
            None => stdin.into(),
        };
        let mut child =
            self.command(&program).args(arguments).stdin(stdin).stdout(stdout).stderr(stderr).spawn()?;
        let (mut caller, id) = (stream.try_clone()?, ProcessId::of(child.id()));
        // Nobody is left to hear what `next --wait` finds once its caller has gone.
        std::thread::spawn(move || {
            // The copy ends when the caller has gone, whether cleanly or with an error.
            let _ = io::copy(&mut caller, &mut io::sink());
            std::thread::sleep(ABANDONED_GRACE);
            if let Some(id) = id {
                id.signal(Signal::TERM);
            }
        });
        stream.write_all(&[shell_status(child.wait()?)])
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).env(MARK, "1").env(BOARD, &self.board);
        command.env("HELMROOM_ROLE", self.role.as_str());
        command.env("HELMROOM_TASK", self.task.as_ref().map_or("", TaskId::as_str));
        // Joining cannot fail, since the folders were split from a `PATH`.
        command.env("PATH", std::env::join_paths(trusted_path()).unwrap_or_default());
        command
    }
}

/// Publishes before each MCP request, since each is a command of its own and has to find the commits made
/// before it.
fn publishing_first(requests: OwnedFd, private_git: Arc<PrivateGitDir>) -> io::Result<Stdio> {
    let (mut requests, (reader, mut writer)) = (std::fs::File::from(requests), io::pipe()?);
    std::thread::spawn(move || {
        let mut bytes = [0; 8192];
        while let Ok(count @ 1..) = requests.read(&mut bytes) {
            private_git.publish().or_log("publish a sandbox's commits");
            // The write fails once the server has exited, and the relay reports its status.
            if writer.write_all(&bytes[..count]).is_err() {
                break;
            }
        }
    });
    Ok(reader.into())
}

fn receive_streams(stream: &UnixStream) -> io::Result<[OwnedFd; 3]> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
    let mut enclosed = RecvAncillaryBuffer::new(&mut space);
    rustix::net::recvmsg(
        stream,
        &mut [IoSliceMut::new(&mut [0])],
        &mut enclosed,
        platform::RECEIVE_PRIVATELY,
    )?;
    let mut streams = Vec::new();
    for message in enclosed.drain() {
        if let RecvAncillaryMessage::ScmRights(files) = message {
            streams.extend(files);
        }
    }
    streams.try_into().map_err(|_| io::Error::other("it came without its three standard streams"))
}
