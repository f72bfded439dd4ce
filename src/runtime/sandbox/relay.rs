//! Runs the `helmroom` commands that are called inside a sandbox.
//!
//! The caller hands its arguments and standard streams to the keeper, which runs the command outside, as the
//! run's role and on the run's board.

use std::io::{self, BufRead, BufReader, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;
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
use crate::project::{Project, Snapshot};
use crate::runtime::subprocess::{own_program, shell_status};
use crate::runtime::worktree::PrivateGitDir;
use crate::store::live::RELAY_SOCKET;

/// The keeper sets this variable for each command that it relays.
pub const MARK: &str = "HELMROOM_HATCH";
/// On the far side of a link, this variable names the socket that takes the calls of an agent without a sandbox.
pub const LINK: &str = "HELMROOM_LINK";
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

/// A call begins with this byte if its command reads standard input, and else with a space.
const READS_INPUT: u8 = b'<';

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CommandRelay {
    role: RoleName,
    task: Option<TaskId>,
    folder: PathBuf,
    board: PathBuf,
}

pub struct Request {
    pub arguments: Vec<String>,
    pub streams: [OwnedFd; 3],
    pub reads_input: bool,
}

/// Has the keeper or the link run the command, and returns its exit status. Returns `None` if there is neither.
pub fn run_outside(
    arguments: &[String],
    input: Option<&Path>,
    reads_input: impl FnOnce() -> bool,
) -> Option<Result<u8>> {
    let own = Some(Path::new(SHARED_MOUNT).join(RELAY_SOCKET)).filter(|socket| socket.exists());
    own.or_else(|| std::env::var_os(LINK).map(PathBuf::from)).map(|socket| {
        let input = input.map(|file| std::fs::File::open(file).about(file)).transpose()?;
        let (stdin, stdout, stderr) = (io::stdin(), io::stdout(), io::stderr());
        let streams = [input.as_ref().map_or(stdin.as_fd(), AsFd::as_fd), stdout.as_fd(), stderr.as_fd()];
        call(&socket, arguments, streams, reads_input()).and_then(read_status).about(&socket)
    })
}

fn call(
    socket: &Path,
    arguments: &[String],
    streams: [BorrowedFd; 3],
    reads_input: bool,
) -> io::Result<UnixStream> {
    // A container may have no `/proc`, which only a long path needs.
    let mut stream = UnixStream::connect(socket)
        .or_else(|_| platform::at_socket(socket, |path| UnixStream::connect(path)))?;
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
    let mut enclosed = SendAncillaryBuffer::new(&mut space);
    enclosed.push(SendAncillaryMessage::ScmRights(&streams));
    let first = [if reads_input { READS_INPUT } else { b' ' }];
    rustix::net::sendmsg(&stream, &[IoSlice::new(&first)], &mut enclosed, SendFlags::empty())?;
    stream.write_all(&[serde_json::to_vec(arguments)?, b"\n".to_vec()].concat()).map(|()| stream)
}

fn read_status(mut stream: UnixStream) -> io::Result<u8> {
    let mut status = [0];
    stream.read_exact(&mut status).map(|()| status[0])
}

impl Request {
    pub fn receive(stream: &UnixStream) -> io::Result<Self> {
        let (first, streams) = receive_streams(stream)?;
        let mut line = Vec::new();
        BufReader::new(stream.take(LONGEST_REQUEST)).read_until(b'\n', &mut line)?;
        // The parser's own message is left out, since it can quote the arguments.
        let arguments = serde_json::from_slice(&line)
            .map_err(|_| io::Error::other("its arguments are not a JSON list"))?;
        Ok(Self { arguments, streams, reads_input: first == READS_INPUT })
    }
}

/// Hands a call from a sandbox on the far side of a link to the link's socket.
pub(super) fn pass_on(
    mut stream: UnixStream,
    link: &Path,
    private_git: Option<&Arc<PrivateGitDir>>,
) -> io::Result<()> {
    let Request { arguments, streams: [stdin, stdout, stderr], reads_input } = Request::receive(&stream)?;
    // Commits that cannot be published fail the run when it ends.
    private_git.map_or(Ok(()), |private_git| private_git.publish()).or_log("publish a sandbox's commits");
    let stdin = publishing_for_mcp(&arguments, stdin, private_git)?;
    let onward = call(link, &arguments, [stdin.as_fd(), stdout.as_fd(), stderr.as_fd()], reads_input)?;
    drop((stdin, stdout, stderr));
    let (mut caller, to_link) = (stream.try_clone()?, onward.try_clone()?);
    std::thread::spawn(move || {
        // The copy ends when the caller has gone, whether cleanly or with an error.
        let _ = io::copy(&mut caller, &mut io::sink());
        to_link.shutdown(std::net::Shutdown::Both)
    });
    stream.write_all(&[read_status(onward)?])
}

/// Ends a command whose caller has gone, since nobody is left to hear what `next --wait` finds.
pub fn end_abandoned(command: &ProcessId) {
    std::thread::sleep(ABANDONED_GRACE);
    command.signal(Signal::TERM);
}

impl CommandRelay {
    pub fn on_board(
        project: &Project,
        snapshot: &Snapshot,
        role: RoleName,
        task: Option<TaskId>,
        folder: &Path,
    ) -> Self {
        Self {
            role,
            task,
            folder: folder.to_owned(),
            board: project.repository.path(&snapshot.board.location.path),
        }
    }

    pub fn answer(
        &self,
        mut stream: UnixStream,
        private_git: Option<&Arc<PrivateGitDir>>,
        language: Language,
    ) -> io::Result<()> {
        let Request { arguments, streams: [stdin, stdout, stderr], .. } = Request::receive(&stream)?;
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
        let stdin = publishing_for_mcp(&arguments, stdin, private_git)?;
        let mut child =
            self.command(&program).args(arguments).stdin(stdin).stdout(stdout).stderr(stderr).spawn()?;
        let (mut caller, id) = (stream.try_clone()?, ProcessId::of(child.id()));
        std::thread::spawn(move || {
            // The copy ends when the caller has gone, whether cleanly or with an error.
            let _ = io::copy(&mut caller, &mut io::sink());
            if let Some(id) = id {
                end_abandoned(&id);
            }
        });
        stream.write_all(&[shell_status(child.wait()?)])
    }

    pub fn command(&self, program: &Path) -> Command {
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
fn publishing_for_mcp(
    arguments: &[String],
    requests: OwnedFd,
    private_git: Option<&Arc<PrivateGitDir>>,
) -> io::Result<OwnedFd> {
    let Some(private_git) = private_git.filter(|_| arguments.iter().any(|word| word == "mcp")).cloned()
    else {
        return Ok(requests);
    };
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

fn receive_streams(stream: &UnixStream) -> io::Result<(u8, [OwnedFd; 3])> {
    let mut first = [0];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
    let mut enclosed = RecvAncillaryBuffer::new(&mut space);
    rustix::net::recvmsg(
        stream,
        &mut [IoSliceMut::new(&mut first)],
        &mut enclosed,
        platform::RECEIVE_PRIVATELY,
    )?;
    let mut streams = Vec::new();
    for message in enclosed.drain() {
        if let RecvAncillaryMessage::ScmRights(files) = message {
            streams.extend(files);
        }
    }
    let streams =
        streams.try_into().map_err(|_| io::Error::other("it came without its three standard streams"))?;
    Ok((first[0], streams))
}
