//! The supervisor's socket, which only this user can open. An order is one line of JSON, and so is its answer.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Wake;
use crate::board::{RoleName, TaskId};
use crate::error::{AboutFile, Error, Result};
use crate::logging::LogFailure;
use crate::phrase::phrase;
use crate::platform;
use crate::project::Project;
use crate::store::{StoreFile, sockets};

const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// Ends every run, keeps its work, and exits.
    Quit,
    /// Ends the role's runs, which then start anew.
    Restart(RoleName),
    /// Ends the task's run, and starts none on it for as long as the connection lasts.
    TakeOver(TaskId),
}

fn usual_folder(project: &Project) -> PathBuf {
    let mut path = project.store.file(StoreFile::OrdersSocket);
    path.pop();
    path
}

pub(super) fn socket(project: &Project) -> PathBuf {
    let usual = project.store.file(StoreFile::OrdersSocket);
    sockets::folder(&usual_folder(project)).join(usual.file_name().unwrap_or_default())
}

/// Removes the socket. Only the holder of the supervisor's lock may call this.
pub(super) fn close(project: &Project) {
    sockets::remove_folder(&usual_folder(project));
}

/// Only the holder of the supervisor's lock may call this.
pub(super) fn listen(project: &Project, wakes: Sender<Wake>) -> Result<()> {
    close(project);
    sockets::create_folder(&usual_folder(project))?;
    let path = socket(project);
    let listener = platform::at_socket(&path, |path| UnixListener::bind(path)).about(&path)?;
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let wakes = wakes.clone();
            std::thread::spawn(move || serve(&stream, &wakes));
        }
    });
    Ok(())
}

fn serve(mut stream: &UnixStream, wakes: &Sender<Wake>) -> Option<()> {
    let mut line = String::new();
    BufReader::new(stream.take(4096)).read_line(&mut line).or_log("read an order")?;
    let order: Order = serde_json::from_str(&line).or_log("understand an order")?;
    // Sending to the loop fails only once the supervisor is ending.
    let (answer, answered) = mpsc::channel();
    wakes.send(Wake::Order(order.clone(), answer)).ok()?;
    // Whoever gave the order may have gone, which ends a takeover too.
    let _ = writeln!(stream, "{}", answered.recv().unwrap_or_default());
    let _ = stream.read(&mut [0]);
    let Order::TakeOver(task) = order else { return None };
    wakes.send(Wake::HandedBack(task)).ok()
}

/// An order that has been carried out. A takeover lasts until this is dropped.
pub struct Obeyed {
    pub runs_ended: usize,
    _connection: UnixStream,
}

/// Returns once the runs that the order ends are gone.
pub fn give(project: &Project, order: &Order) -> Result<Obeyed> {
    let path = socket(project);
    let mut stream = platform::at_socket(&path, |path| UnixStream::connect(path)).map_err(|error| {
        Error::failed(phrase!("the team is not running", "团队没有在运行"))
            .caused_by(error)
            .hint(phrase!("`helmroom --as pm run` starts it.", "`helmroom --as pm run` 可启动它。"))
    })?;
    let mut answer = String::new();
    stream.set_read_timeout(Some(TIMEOUT)).about(&path)?;
    writeln!(stream, "{}", serde_json::json!(order)).about(&path)?;
    BufReader::new(&stream).read_line(&mut answer).map_err(|error| {
        Error::failed(phrase!(
            "the helmroom that runs the team does not answer",
            "运行团队的 helmroom 没有响应"
        ))
        .caused_by(error)
        .hint(phrase!(
            "`helmroom stop` ends its agents without it.",
            "`helmroom stop` 可以绕过它结束所有 agent。"
        ))
    })?;
    Ok(Obeyed { runs_ended: answer.trim().parse().unwrap_or_default(), _connection: stream })
}
