//! The task that is being tried, and what its preview has said.

use std::collections::VecDeque;

use crate::board::TaskId;
use crate::error::Error;
use crate::ops::{Address, PreviewEnding, PreviewNews};
use crate::phrase::{Phrase, phrase};
use crate::runtime::RunHandle;

const SCROLLBACK_LINES: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PreviewStatus {
    Starting,
    Running(Address),
    /// It has been told to end, and may still have processes.
    Ending,
}

impl PreviewStatus {
    pub fn describe(self) -> Phrase {
        match self {
            Self::Starting => phrase!("starting", "正在启动"),
            Self::Running(address) => phrase!("running at {address}", "运行于 {address}"),
            Self::Ending => phrase!("ending", "正在结束"),
        }
    }
}

pub enum PreviewPhase {
    Live(PreviewStatus),
    Ended(PreviewEnding),
    Failed(Error),
}

pub struct Preview {
    pub task: TaskId,
    pub handle: RunHandle,
    pub phase: PreviewPhase,
    pub ssh_command: Option<String>,
    pub cautions: Vec<Phrase>,
    /// Says why it has not answered yet.
    pub delay: Option<Phrase>,
    pub output: VecDeque<String>,
    /// The pane shows the output up to this many lines before its end.
    pub lines_back: usize,
}

impl Preview {
    pub fn new(task: TaskId) -> Self {
        Self {
            task,
            handle: RunHandle::default(),
            phase: PreviewPhase::Live(PreviewStatus::Starting),
            ssh_command: None,
            cautions: Vec::new(),
            delay: None,
            output: VecDeque::new(),
            lines_back: 0,
        }
    }

    /// Returns `None` once it has ended.
    pub fn status(&self) -> Option<PreviewStatus> {
        if let PreviewPhase::Live(status) = self.phase { Some(status) } else { None }
    }

    pub fn address(&self) -> Option<Address> {
        if let Some(PreviewStatus::Running(address)) = self.status() { Some(address) } else { None }
    }

    pub fn take(&mut self, news: PreviewNews) {
        match news {
            PreviewNews::Output(lines) => {
                // What the PM has scrolled back to stays in place.
                if self.lines_back > 0 {
                    self.lines_back = (self.lines_back + lines.len()).min(SCROLLBACK_LINES);
                }
                self.output.extend(lines);
                self.output.drain(..self.output.len().saturating_sub(SCROLLBACK_LINES));
            }
            PreviewNews::Note(words) | PreviewNews::Caution(words) => self.cautions.push(words),
            PreviewNews::Delayed(words) => self.delay = Some(words),
            PreviewNews::Answers(address, _) if self.status() == Some(PreviewStatus::Starting) => {
                self.phase = PreviewPhase::Live(PreviewStatus::Running(address));
                self.ssh_command = address.ssh_command();
            }
            PreviewNews::Answers(..) => {}
        }
    }
}
