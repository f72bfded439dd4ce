//! How `helmroom` works inside a sandbox: it hands its arguments and its standard streams to the
//! keeper, which runs the command outside, as the run's role and on the run's board.

use std::io::{self, IoSlice, IoSliceMut, Read, Write};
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

use super::INSIDE;
pub use super::environment::BOARD;
use super::environment::trusted_path;
use crate::board::{RoleName, TaskId};
use crate::error::{AboutFile, Result};
use crate::language::Language;
use crate::platform::{self, ProcessId};
use crate::runtime::subprocess::{own_program, shell_status};
use crate::runtime::worktree::PrivateGitDir;

pub(super) const SOCKET: &str = "hatch";
/// Set for a command that came through the relay.
pub const MARK: &str = "HELMROOM_HATCH";
/// The rules decide further what the role may do with them. None opens or runs a file that the caller
/// names: that of `--file` is opened inside, and comes as standard input.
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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct CommandRelay {
    pub role: RoleName,
    pub task: Option<TaskId>,
    pub folder: PathBuf,
    pub board: PathBuf,
}

/// Inside a sandbox, has the command run outside and returns its exit status. Else `None`.
pub fn run_outside(arguments: &[String], input: Option<&Path>) -> Option<Result<u8>> {
    let socket = Path::new(INSIDE).join(SOCKET);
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
        io::BufRead::read_until(
            &mut io::BufReader::new((&stream).take(LONGEST_REQUEST)),
            b'\n',
            &mut request,
        )?;
        let arguments: Vec<String> = serde_json::from_slice(&request)?;
        let program = private_git.map_or(Ok(()), |private_git| private_git.publish()).or_else(|error| {
            // Reading, asking and stopping matter most when something is wrong.
            if arguments.iter().any(|word| word == "submit") { Err(error) } else { Ok(()) }
        });
        let program = match program.and_then(|()| own_program()) {
            Ok(program) => program,
            Err(error) => {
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
            let _ = io::copy(&mut caller, &mut io::sink());
            std::thread::sleep(std::time::Duration::from_secs(2));
            id.inspect(|id| id.signal(Signal::TERM));
        });
        stream.write_all(&[shell_status(child.wait()?)])
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).env(MARK, "1").env(BOARD, &self.board);
        command.env("HELMROOM_ROLE", self.role.as_str());
        command.env("HELMROOM_TASK", self.task.as_ref().map_or("", TaskId::as_str));
        command.env("PATH", std::env::join_paths(trusted_path()).unwrap_or_default());
        command
    }
}

/// Each request to a server is a command of its own, and has to find the commits made before it.
fn publishing_first(requests: OwnedFd, private_git: Arc<PrivateGitDir>) -> io::Result<Stdio> {
    let (mut requests, (reader, mut writer)) = (std::fs::File::from(requests), io::pipe()?);
    std::thread::spawn(move || {
        let mut bytes = [0; 8192];
        while let Ok(count @ 1..) = requests.read(&mut bytes) {
            let _ = private_git.publish();
            writer.write_all(&bytes[..count])?;
        }
        io::Result::Ok(())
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
    streams.try_into().map_err(|_| io::ErrorKind::InvalidData.into())
}
