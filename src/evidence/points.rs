//! Puts evidence into words, which the screen, `show`, `report` and the briefs share.

use super::{CriterionEvidence, CriterionState, Evidence, TestTrial, WarningKind};
use crate::language::Language;
use crate::phrase::listed;
use crate::phrase::{Phrase, phrase, plural, say};
use crate::printable;

/// One short statement about a task's work.
#[derive(Clone, Debug, PartialEq)]
pub struct Point {
    pub mark: Mark,
    pub text: Phrase,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Good,
    Bad,
    /// The PM should look closer.
    Doubtful,
    /// Nothing is known either way.
    Unknown,
    /// The point is neither for the work nor against it.
    Neutral,
}

impl Mark {
    pub fn sign(self) -> char {
        match self {
            Self::Good => '✓',
            Self::Bad => '✗',
            Self::Doubtful => '!',
            Self::Unknown => '?',
            Self::Neutral => '✎',
        }
    }

    fn says(self, text: Phrase) -> Point {
        Point { mark: self, text }
    }
}

impl Point {
    pub fn line(&self, language: Language) -> String {
        format!("{} {}", self.mark.sign(), self.text.get(language))
    }
}

impl CriterionEvidence {
    pub fn mark(&self) -> Mark {
        match self.state() {
            CriterionState::Met => Mark::Good,
            CriterionState::NotMet => Mark::Bad,
            CriterionState::Open => Mark::Unknown,
        }
    }

    /// Returns the criterion with its mark, and with what the verifier and its command say of it.
    pub fn line(&self, language: Language) -> String {
        let remarks: String = self.remarks(language).map(|remark| format!(" · {remark}")).collect();
        format!("{} {}{remarks}", self.mark().sign(), self.text)
    }

    pub fn remarks(&self, language: Language) -> impl Iterator<Item = String> {
        let of_verifier = self.verdict.as_ref().map(|verdict| verdict.remark.clone());
        let of_command = self.command_remark().map(|remark| remark.get(language).to_owned());
        of_verifier.into_iter().chain(of_command).filter(|remark| !remark.is_empty())
    }

    /// Says what became of the criterion's command, if it has one.
    fn command_remark(&self) -> Option<Phrase> {
        let command = self.command.as_ref()?;
        Some(match &command.result {
            Some(result) if result.passed => phrase!("its command passed", "命令通过"),
            Some(_) => phrase!("its command failed", "命令失败"),
            None if command.is_allowed => phrase!("its command has not run", "命令尚未运行"),
            None => phrase!("its command waits for the PM's yes", "命令等待 PM 允许"),
        })
    }
}

impl Evidence {
    /// Returns what the check says of the work and of its tests, and what is out of date.
    pub fn points(&self) -> Vec<Point> {
        self.points_with(self.check.as_ref().map(|check| check.command.as_str()))
    }

    /// Returns the points without the check's command.
    pub fn short_points(&self) -> Vec<Point> {
        self.points_with(None)
    }

    fn points_with(&self, command: Option<&str>) -> Vec<Point> {
        let check = self.check_point().map(|Point { mark, text }| match command {
            Some(command) => mark.says(Phrase::from_fn(|language| {
                say!(language, "{}: {command}", "{}：{command}", text.get(language))
            })),
            None => mark.says(text),
        });
        let ran_on = self.check.as_ref().and_then(|check| check.ran_on.as_ref()).map(|location| {
            Mark::Neutral.says(phrase!("the check ran on {location}", "检查在 {location} 上运行"))
        });
        let progress = if self.is_being_gathered {
            Some(Mark::Unknown.says(phrase!("evidence is being gathered", "正在收集证据")))
        } else if self.is_stale {
            Some(Mark::Doubtful.says(phrase!(
                "stale: the work has changed since it was checked",
                "已过期：检查之后又有改动"
            )))
        } else {
            None
        };
        let verdict = self.is_verdict_stale.then(|| {
            Mark::Doubtful
                .says(phrase!("stale: the verdict is on an earlier commit", "已过期：结论针对的是较早的提交"))
        });
        let trial =
            self.trial_point().filter(|_| progress.is_none() || self.test_trial != TestTrial::NotGathered);
        let pictures =
            if progress.is_some() && self.pictures.are_due() { Vec::new() } else { self.pictures.points() };
        self.base_point()
            .into_iter()
            .chain(check)
            .chain(ran_on)
            .chain(trial)
            .chain(pictures)
            .chain(progress)
            .chain(verdict)
            .chain(self.authors.describe().map(|text| Mark::Neutral.says(text)))
            .collect()
    }

    /// Returns what was run or judged on this commit, and failed.
    pub fn failures(&self) -> impl Iterator<Item = Phrase> {
        let check = self.check_point().filter(|point| point.mark == Mark::Bad).map(|point| point.text);
        let unmet = self.criteria.iter().filter(|criterion| criterion.mark() == Mark::Bad);
        check.into_iter().chain(unmet.map(|it| phrase!("not met: {}", "未满足：{}", it.text)))
    }

    fn base_point(&self) -> Option<Point> {
        let (below, reworked) = (listed(&self.stands_on), listed(&self.reworked_below));
        (!below.is_empty()).then(|| {
            if reworked.is_empty() {
                Mark::Unknown.says(phrase!("stands on {below}, not merged yet", "依托于尚未合并的 {below}"))
            } else {
                Mark::Doubtful.says(phrase!(
                    "stands on {below}, and waits for the new version of {reworked}",
                    "依托于 {below}，正在等待 {reworked} 的新版本"
                ))
            }
        })
    }

    /// A check that the work itself has changed or weakened gets no plain tick.
    fn check_point(&self) -> Option<Point> {
        let has = |kind| self.warnings.iter().any(|warning| warning.kind == kind);
        Some(match self.check_passed() {
            None if self.has_check && self.commit.is_some() && !self.is_stale && !self.is_being_gathered => {
                Mark::Unknown.says(phrase!("check not run", "检查尚未运行"))
            }
            None => return None,
            Some(false) => Mark::Bad.says(phrase!("check fails", "检查未通过")),
            Some(true) if has(WarningKind::CheckChanged) => Mark::Doubtful.says(phrase!(
                "check passes, but the work changes the check",
                "检查通过，但检查本身被改动了"
            )),
            Some(true) if has(WarningKind::TestsWeakened) => Mark::Doubtful
                .says(phrase!("check passes, but with weaker tests", "检查通过，但测试被削弱了")),
            Some(true) if self.is_check_weakened_below => Mark::Doubtful.says(phrase!(
                "check passes, but the work below changes the check or weakens tests",
                "检查通过，但它依托的工作改动了检查或削弱了测试"
            )),
            Some(true) => Mark::Good.says(phrase!("check", "检查")),
        })
    }

    fn trial_point(&self) -> Option<Point> {
        let count = self.new_tests;
        let tests = if count == 0 {
            phrase!("its changed tests", "改动的测试")
        } else {
            phrase!("its {count} new test{}", "{count} 个新测试{:.0}", plural(count))
        };
        let (Phrase { english, chinese }, ending) = (&tests, if count == 1 { "s" } else { "" });
        Some(match &self.test_trial {
            TestTrial::NoCheck | TestTrial::NoTests => return None,
            TestTrial::Fails(_) => {
                // Tests that fail with the change as well prove nothing by failing without it.
                let mark = if self.check_passed() == Some(false) { Mark::Unknown } else { Mark::Good };
                mark.says(phrase!("{english} fail{ending} without it", "去掉改动后{chinese}会失败"))
            }
            TestTrial::Passes => Mark::Doubtful.says(phrase!(
                "{english} pass{} without it too",
                "去掉改动后{chinese}照样通过{:.0}",
                if count == 1 { "es" } else { "" }
            )),
            TestTrial::NotGathered => {
                Mark::Unknown.says(phrase!("{english} not tried without it", "{chinese}尚未在去掉改动后试过"))
            }
            TestTrial::InlineTests => Mark::Unknown.says(phrase!(
                "tests inside source files cannot be tried without it",
                "测试写在源文件里，无法去掉改动再试"
            )),
            TestTrial::TargetFails(_) => Mark::Unknown.says(phrase!(
                "the check fails on the target too, so its tests tell nothing",
                "目标分支本身就通不过检查，无法判断测试是否有效"
            )),
            TestTrial::Error(why) => Mark::Unknown.says(Phrase::from_fn(|language| {
                let why = printable::headline(why.get(language));
                say!(language, "its tests could not be tried: {why}", "未能试运行测试：{why}")
            })),
        })
    }
}
