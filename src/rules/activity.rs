//! What an agent in a terminal is doing, weighed from its hooks and its screen.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::screen::{InputLine, Screen};
use crate::phrase::{Phrase, phrase};
use crate::printable;

/// The inbox shows this many of a waiting agent's last lines.
pub const LINES_SHOWN: usize = 12;
/// An agent program redraws a spinner or a timer at least once in this time while it works.
const STILL_AFTER: SignedDuration = SignedDuration::from_millis(2500);
/// A program has drawn what its hook announced within this time.
const DRAW_TIME: SignedDuration = SignedDuration::from_millis(1500);
/// Nothing is typed until the screen has been unchanged for this long, since a person may be typing.
const STILL_BEFORE_TYPING: SignedDuration = SignedDuration::from_millis(700);
/// With no screen to look at, a hook's word that the agent works is believed for this long.
const REPORT_LIFETIME: SignedDuration = SignedDuration::from_mins(2);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    Working,
    /// It waits for a permission or an answer.
    Waiting,
    Idle,
    Stopped,
    #[default]
    Unknown,
}

/// Says why nothing can be typed into a terminal now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hold {
    NoPane,
    NoAgentProgram,
    Stopped,
    Prompt,
    Busy,
    HalfTypedLine,
    Scrolling,
}

impl Hold {
    pub fn describe(self) -> Phrase {
        match self {
            Self::NoPane => phrase!("its terminal is not a tmux pane", "它的终端不在 tmux 窗格中"),
            Self::NoAgentProgram => {
                phrase!("no known agent program is in its pane", "它的窗格中没有已知的 agent 程序")
            }
            Self::Stopped => phrase!("a stop is set", "已设置停止标记"),
            Self::Prompt => phrase!("it is at a prompt", "它正停在确认提示上"),
            Self::Busy => phrase!("it is busy", "它正忙"),
            Self::HalfTypedLine => phrase!("a line is half typed in its pane", "它的窗格中有未输完的内容"),
            Self::Scrolling => phrase!("its pane is being scrolled", "它的窗格正在翻看历史"),
        }
    }
}

/// What a hook last said.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReportedActivity {
    pub activity: Activity,
    pub at: Timestamp,
    /// This is what the agent asks. With [`Activity::Idle`] it is a question that ended the turn.
    pub detail: Option<String>,
}

impl ReportedActivity {
    pub fn shown_activity(&self) -> Activity {
        match self.activity {
            Activity::Idle if self.detail.is_some() => Activity::Waiting,
            activity => activity,
        }
    }

    /// Returns the end of what the agent asks, if it waits.
    pub fn lines(&self) -> Vec<String> {
        let asked = self.detail.as_deref().filter(|_| self.shown_activity() == Activity::Waiting);
        let lines: Vec<&str> =
            asked.unwrap_or_default().lines().filter(|line| !line.trim().is_empty()).collect();
        lines[lines.len().saturating_sub(LINES_SHOWN)..]
            .iter()
            .map(|line| printable::line(line).into())
            .collect()
    }

    /// Returns the activity where there is no screen to weigh the report against.
    pub fn unseen_activity(&self, now: Timestamp) -> Activity {
        match self.activity {
            Activity::Working if now.duration_since(self.at) > REPORT_LIFETIME => Activity::Unknown,
            _ => self.shown_activity(),
        }
    }
}

/// A pane's screen, and when it changed.
#[derive(Clone, Debug)]
pub struct ScreenHistory {
    pub screen: Screen,
    first_seen: Timestamp,
    redrawn: Timestamp,
    /// Holds the last two times at which the output changed, the later one last.
    output_changed: [Option<Timestamp>; 2],
    offered_a_choice: Option<Timestamp>,
}

impl ScreenHistory {
    pub fn starting_with(screen: Screen, now: Timestamp) -> Self {
        let offered_a_choice = screen.offers_a_choice().then_some(now);
        Self { screen, first_seen: now, redrawn: now, output_changed: [None; 2], offered_a_choice }
    }

    pub fn see(&mut self, screen: Screen, now: Timestamp) {
        if screen.output() != self.screen.output() {
            self.output_changed = [self.output_changed[1], Some(now)];
        }
        let input = |screen: &Screen| screen.input_line().map(|input| screen.text(input.row));
        if self.output_changed[1] == Some(now) || input(&screen) != input(&self.screen) {
            self.redrawn = now;
        }
        if screen.offers_a_choice() {
            self.offered_a_choice = Some(now);
        }
        self.screen = screen;
    }

    /// A single change is no sign of work, since a resize makes one too.
    fn is_moving_since(&self, start: Timestamp, now: Timestamp) -> bool {
        let [Some(earlier), Some(later)] = self.output_changed else { return false };
        earlier >= start
            && later.duration_since(earlier) <= STILL_AFTER
            && now.duration_since(later) <= STILL_AFTER
    }

    fn is_still(&self, now: Timestamp) -> bool {
        now.duration_since(self.output_changed[1].unwrap_or(self.first_seen)) > STILL_AFTER
    }

    /// Tells whether a prompt that a hook announced is still open. No hook fires when one is closed.
    fn is_prompt_open(&self, reported: &ReportedActivity, now: Timestamp) -> bool {
        let drawn = reported.at + DRAW_TIME;
        let was_seen = self.offered_a_choice.is_some_and(|at| at >= reported.at);
        let has_moved_on = self.output_changed[1].is_some_and(|at| at > drawn)
            && (self.is_moving_since(drawn, now) || self.screen.input_line().is_some());
        reported.activity == Activity::Waiting && !was_seen && !has_moved_on
    }

    /// `before` is the last result, which stands while the screen has changed too little to tell.
    pub fn weigh(
        &self,
        reported: Option<&ReportedActivity>,
        is_agent: bool,
        before: Activity,
        now: Timestamp,
    ) -> Activity {
        if self.screen.offers_a_choice()
            || reported.is_some_and(|reported| self.is_prompt_open(reported, now))
        {
            return Activity::Waiting;
        }
        // A turn that no hook has ended was interrupted, and the program's "what now?" is no question of the agent's.
        let was_interrupted = reported.is_some_and(|reported| reported.activity != Activity::Idle);
        let at_rest = if self.screen.ends_in_a_question() && !was_interrupted {
            Activity::Waiting
        } else {
            Activity::Idle
        };
        match reported {
            Some(reported) if reported.activity == Activity::Idle => {
                if self.is_moving_since(reported.at + DRAW_TIME, now) {
                    Activity::Unknown
                } else if reported.detail.is_some() {
                    Activity::Waiting
                } else {
                    at_rest
                }
            }
            Some(reported)
                if reported.activity == Activity::Working
                    && now.duration_since(reported.at) <= STILL_AFTER =>
            {
                Activity::Working
            }
            _ if self.is_moving_since(Timestamp::MIN, now) => Activity::Working,
            _ if !self.is_still(now) => match before {
                Activity::Waiting if at_rest != Activity::Waiting => Activity::Unknown,
                before => before,
            },
            _ if is_agent && self.screen.input_line().is_some() => at_rest,
            _ => Activity::Unknown,
        }
    }

    /// Returns why a known agent program must not be typed to. A busy one can open a prompt at any moment, and
    /// Enter would answer it.
    pub fn hold(
        &self,
        reported: Option<&ReportedActivity>,
        activity: Activity,
        now: Timestamp,
    ) -> Option<Hold> {
        if self.screen.offers_a_choice()
            || reported.is_some_and(|reported| self.is_prompt_open(reported, now))
        {
            return Some(Hold::Prompt);
        }
        match self.screen.input_line() {
            _ if !matches!(activity, Activity::Idle | Activity::Waiting) => Some(Hold::Busy),
            None => Some(Hold::Prompt),
            Some(InputLine { is_empty: false, .. }) => Some(Hold::HalfTypedLine),
            Some(_) => (now.duration_since(self.redrawn) < STILL_BEFORE_TYPING).then_some(Hold::Busy),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Activity::{Idle, Unknown, Waiting, Working};
    use super::*;

    const INPUT: &str = "────\n❯ \n────";

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    /// Shows one screen each second, after a hook at second 0, and returns the last activity and hold.
    fn after(hook: Option<Activity>, screens: &[&str]) -> (Activity, Option<Hold>) {
        let reported = hook.map(|activity| ReportedActivity { activity, at: at(0), detail: None });
        let (mut history, mut activity) =
            (ScreenHistory::starting_with(Screen::of(screens[0]), at(0)), Unknown);
        for (screen, second) in screens.iter().zip(0..) {
            history.see(Screen::of(screen), at(second));
            activity = history.weigh(reported.as_ref(), true, activity, at(second));
        }
        (activity, history.hold(reported.as_ref(), activity, at(screens.len() as i64 - 1)))
    }

    #[test]
    fn a_hook_that_says_working_gives_way_to_a_still_screen() {
        let spinner: Vec<String> = (0..9).map(|second| format!("thinking {second}s\n{INPUT}")).collect();
        let spinner: Vec<&str> = spinner.iter().map(String::as_str).collect();
        assert_eq!(after(Some(Working), &spinner), (Working, Some(Hold::Busy)));
        assert_eq!(after(Some(Idle), &spinner).0, Unknown);
        assert_eq!(after(Some(Working), &[&*format!("Interrupted. What now?\n{INPUT}"); 5]), (Idle, None));
        assert_eq!(after(Some(Working), &["no input line"; 5]).0, Unknown);
    }

    #[test]
    fn a_prompt_is_open_until_the_screen_shows_that_it_was_answered() {
        assert_eq!(after(Some(Waiting), &["an unknown kind of prompt\n▮"; 9]), (Waiting, Some(Hold::Prompt)));
        assert_eq!(after(Some(Working), &["Run it? (y/n)"]), (Waiting, Some(Hold::Prompt)));
        assert_eq!(after(Some(Waiting), &["Run it? (y/n)", "running 1s", "running 2s"]).0, Working);
        assert_eq!(after(Some(Waiting), &["Run it? (y/n)", INPUT, INPUT, INPUT, INPUT]), (Idle, None));
    }

    #[test]
    fn typing_and_a_clock_below_the_input_line_are_not_work() {
        let typing = ["❯ a\n10:01", "❯ ab\n10:02", "❯ abc\n10:03", "❯ abcd\n10:04", "❯ abcde\n10:05"];
        assert_eq!(after(None, &typing), (Idle, Some(Hold::HalfTypedLine)));
    }

    #[test]
    fn a_question_in_words_waits_and_can_be_answered() {
        assert_eq!(after(None, &[&*format!("Which currency?\n{INPUT}"); 5]), (Waiting, None));
    }

    #[test]
    fn without_a_screen_only_a_recent_hook_shows_work() {
        let reported = ReportedActivity { activity: Working, at: at(0), detail: None };
        assert_eq!([60, 600].map(|second| reported.unseen_activity(at(second))), [Working, Unknown]);
    }
}
