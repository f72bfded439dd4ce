//! Decides whether a role under a stop flag has stopped, or was only asked to.

use jiff::{SignedDuration, Timestamp};

use crate::phrase::{Phrase, phrase};

/// Killing a run is given up after three seconds, and a keeper takes a moment to see a flag.
const KILL_TIME: SignedDuration = SignedDuration::from_secs(4);
/// Within this time of a flag, a pane has got its interrupt key and its program has finished a write.
const INTERRUPT_TIME: SignedDuration = SignedDuration::from_millis(1500);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopOutcome {
    Stopped,
    OnlyAsked(StopDoubt),
}

/// Says why a stop is not confirmed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopDoubt {
    StillRunning,
    NotLinked,
    NotInterrupted,
    NotEnded,
    ChangedFiles,
    OnItsWay,
    NotConfirmed,
}

impl StopDoubt {
    pub fn key(self) -> &'static str {
        match self {
            Self::StillRunning => "still_running",
            Self::NotLinked => "not_linked",
            Self::NotInterrupted => "not_interrupted",
            Self::NotEnded => "not_ended",
            Self::ChangedFiles => "changed_files",
            Self::OnItsWay => "on_its_way",
            Self::NotConfirmed => "not_confirmed",
        }
    }

    pub fn describe(self) -> Phrase {
        match self {
            Self::StillRunning => phrase!("its processes have not all ended", "它的进程尚未全部结束"),
            Self::NotLinked => {
                phrase!(
                    "helmroom did not start it and no pane is linked, so it cannot check",
                    "无法确认：它不是 helmroom 启动的，也没有关联窗格"
                )
            }
            Self::NotInterrupted => {
                phrase!("no interrupt key has reached its terminal", "中断键尚未送达它的终端")
            }
            Self::NotEnded => {
                phrase!(
                    "interrupted, but it or a command of its may still be running",
                    "已发送中断键，但它或它启动的命令可能仍在运行"
                )
            }
            Self::ChangedFiles => phrase!("its files changed after the stop", "停止之后它的文件仍有改动"),
            Self::NotConfirmed => phrase!(
                "not confirmed by its machine, which ends it after 15 s without a link",
                "它所在的机器尚未确认；失去连接 15 秒后，那里会自行结束它"
            ),
            Self::OnItsWay => phrase!(
                "it runs in another clone, and the stop is on its way there",
                "它在另一个克隆中运行，停止正在送往那里"
            ),
        }
    }
}

/// All that is known of one role since its flag was set.
#[derive(Clone, Copy, Debug, Default)]
pub struct StopSigns {
    pub flagged: Timestamp,
    /// Something that helmroom launched for the role is alive.
    pub has_processes: bool,
    /// A program that helmroom started for the role on another machine may be alive.
    pub has_lease: bool,
    /// The stop had ended the last process of the role's runs at this time.
    pub killed: Option<Timestamp>,
    /// The supervisor starts this role's program.
    pub is_supervised: bool,
    /// Another clone runs the team, and has not said since the flag that the role has stopped.
    pub may_run_elsewhere: bool,
    /// This is for a linked pane whose program helmroom did not launch.
    pub pane: Option<PaneSigns>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct PaneSigns {
    pub is_interrupted: bool,
    /// The program has been gone, or idle by its hooks, since this time.
    pub at_rest: Option<Timestamp>,
}

impl StopSigns {
    /// Judges by processes and panes. A file that changes later overrules this.
    pub fn outcome(&self) -> StopOutcome {
        StopOutcome::OnlyAsked(match self.pane {
            _ if self.has_processes => StopDoubt::StillRunning,
            _ if self.has_lease => StopDoubt::NotConfirmed,
            _ if self.may_run_elsewhere => StopDoubt::OnItsWay,
            Some(PaneSigns { is_interrupted: false, .. }) => StopDoubt::NotInterrupted,
            Some(PaneSigns { at_rest: None, .. }) => StopDoubt::NotEnded,
            None if self.killed.is_none() && !self.is_supervised => StopDoubt::NotLinked,
            _ => return StopOutcome::Stopped,
        })
    }

    /// Returns the time up to which a write is part of stopping.
    pub fn settled(&self) -> Timestamp {
        let end_within = |end: Option<Timestamp>, length| {
            self.flagged.checked_add(length).unwrap_or(self.flagged).min(end.unwrap_or(Timestamp::MAX))
        };
        let kill = (self.has_processes || self.killed.is_some())
            .then(|| end_within(self.killed.filter(|_| !self.has_processes), KILL_TIME));
        let interrupt = self.pane.map(|pane| end_within(pane.at_rest, INTERRUPT_TIME));
        kill.into_iter().chain(interrupt).fold(self.flagged, Timestamp::max)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: i64) -> Option<Timestamp> {
        Timestamp::from_second(second).ok()
    }

    #[test]
    fn a_live_process_or_pane_outweighs_every_sign_of_an_end() {
        let ended = StopSigns { killed: at(1), is_supervised: true, ..StopSigns::default() };
        let with_pane = |is_interrupted, at_rest| StopSigns {
            pane: Some(PaneSigns { is_interrupted, at_rest }),
            ..ended
        };
        assert_eq!(ended.outcome(), StopOutcome::Stopped);
        assert_eq!(with_pane(true, at(2)).outcome(), StopOutcome::Stopped);
        for (signs, doubt) in [
            (StopSigns::default(), StopDoubt::NotLinked),
            (StopSigns { has_processes: true, ..with_pane(true, at(2)) }, StopDoubt::StillRunning),
            (with_pane(false, at(2)), StopDoubt::NotInterrupted),
            (with_pane(true, None), StopDoubt::NotEnded),
        ] {
            assert_eq!(signs.outcome(), StopOutcome::OnlyAsked(doubt));
        }
    }

    #[test]
    fn only_a_role_with_something_to_end_gets_time_to_finish_a_write() {
        let idle = StopSigns::default();
        let with_pane =
            |at_rest| StopSigns { pane: Some(PaneSigns { is_interrupted: true, at_rest }), ..idle };
        let all =
            [idle, StopSigns { killed: at(2), ..idle }, with_pane(None), with_pane(at(1)), with_pane(at(60))];
        assert_eq!(all.map(|signs| signs.settled().as_millisecond()), [0, 2000, 1500, 1000, 1500]);
    }
}
