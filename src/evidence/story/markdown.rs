//! Writes a task's story as Markdown for a pull request.

use super::Story;
use crate::board::{Entry, EntryKind};
use crate::evidence::{Evidence, mask};
use crate::language::Language;
use crate::phrase::{plural, say};
use crate::rules::Duty;
use crate::rules::verification::{self, CriterionVerdict, Finding, Verdict};
use crate::store::journal::{CheckResult, Run};

/// GitHub takes a comment of 65,536 characters.
const MOST_CHARACTERS: usize = 60_000;
const LONGEST_TEXT: usize = 1500;
const OUTPUT_LINES: usize = 30;

impl Story<'_> {
    pub fn markdown(&self, language: Language) -> String {
        markdown(self, language)
    }
}

fn markdown(story: &Story, language: Language) -> String {
    let (task, count) = (story.task, story.open.len());
    let facts = [
        Some(format!("**{}**", task.state.word(language))),
        (!story.snapshot.is_verified(task)).then(|| language.pick("unverified", "未经核实").to_owned()),
        task.owner.as_ref().map(|owner| plain(owner.as_str())),
        (count > 0).then(|| {
            let (open, ending) = (verification::named(&story.open), plural(count));
            say!(language, "**{count} open finding{ending}**: {open}", "**{count} 个问题未答复**：{open}")
        }),
    ];
    let facts: Vec<String> = facts.into_iter().flatten().collect();
    let mut text =
        format!("## {} {}\n\n{}\n", plain(task.id.as_str()), plain(&task.title), facts.join(" · "));
    let sections = [
        (language.pick("Criteria", "验收标准"), story.criteria().map(|it| criterion(it, language)).collect()),
        (language.pick("Evidence", "证据"), evidence(&story.evidence, language)),
        (
            language.pick("Findings", "问题"),
            story.findings().map(|it| finding(story, it, language)).collect(),
        ),
        (language.pick("Verdicts", "结论"), story.verdicts.iter().map(|it| verdict(it, language)).collect()),
        (language.pick("History", "经过"), story.exchanges().map(|it| exchange(it, language)).collect()),
        (language.pick("Tries", "尝试"), story.runs.iter().map(|it| attempt(it, language)).collect()),
        (language.pick("Checks", "检查"), written_checks(story, language)),
        (language.pick("Cost", "花费"), cost(story, language)),
    ];
    for (heading, body) in sections.iter().filter(|(_, body)| !body.is_empty()) {
        text += &format!("\n### {heading}\n\n{body}");
    }
    if let Some((limit, _)) = text.char_indices().nth(MOST_CHARACTERS) {
        text.truncate(text[..limit].rfind('\n').unwrap_or(limit));
        text += language
            .pick("\n\nCut short: `--json` has the rest.\n", "\n\n内容过长已截断，其余见 `--json`。\n");
    }
    text
}

fn evidence(evidence: &Evidence, language: Language) -> String {
    let row = |line: &str| format!("- {}\n", plain(line));
    let mut text: String = evidence.points().iter().map(|point| row(&point.line(language))).collect();
    for criterion in evidence.criteria.iter().filter(|criterion| criterion.command.is_some()) {
        text += &row(&criterion.line(language));
        if let Some(result) = criterion.result().filter(|result| !result.output.is_empty()) {
            text += &format!("  {}", row(&result.output));
        }
    }
    text.extend(evidence.messages().map(|message| row(&format!("! {}", message.get(language)))));
    text
}

fn finding(story: &Story, finding: &Finding, language: Language) -> String {
    let place = finding.place().map(|place| format!(", {}", plain(&place))).unwrap_or_default();
    let answer = match &finding.answer {
        Some(it) if it.is_fixed => say!(language, "Fixed: {}", "已修复：{}", plain(&it.text)),
        Some(it) => say!(language, "Not fixed: {}", "未修复：{}", plain(&it.text)),
        None if story.open.contains(&finding.number) => language.pick("**Open**", "**未答复**").to_owned(),
        None => language.pick("No answer needed: the work passed.", "已判合格，无需答复。").to_owned(),
    };
    let (number, severity, problem) =
        (finding.number, finding.severity.word(language), plain(&finding.problem));
    let suggestion = say!(language, "Suggestion: {}", "建议：{}", plain(&finding.suggestion));
    format!("- **F{number}** ({severity}{place}): {problem}\n  - {suggestion}\n  - {answer}\n")
}

/// Describes the checks, with the output of the last one if it failed.
fn written_checks(story: &Story, language: Language) -> String {
    let row = |(_, check): (&Run, &CheckResult)| {
        let word = if check.passed {
            language.pick("Passed", "通过")
        } else {
            language.pick("**Failed**", "**失败**")
        };
        format!("- {word}: {}\n", plain(&check.command))
    };
    let mut text: String = story.checks().map(row).collect();
    if let Some((_, last)) = story.checks().next_back().filter(|(_, it)| !it.passed && !it.output.is_empty())
    {
        let output = mask(&last.output);
        let lines: Vec<&str> = output.lines().collect();
        text += language.pick("\nThe end of its output:\n\n", "\n输出的末尾：\n\n");
        let end = &lines[lines.len().saturating_sub(OUTPUT_LINES)..];
        text.extend(end.iter().map(|line| format!("    {}\n", crate::printable::output_line(line))));
    }
    text
}

fn cost(story: &Story, language: Language) -> String {
    let Some(usage) = story.usage() else {
        return language
            .pick("Unknown: no run on this machine reported any.\n", "未知：本机没有运行报告过用量。\n")
            .into();
    };
    let (tokens, cached, unreported) = (usage.tokens(), usage.cache_read, story.unreported());
    let parts = [
        Some(format!("{tokens} tokens")),
        (cached > 0).then(|| say!(language, "{cached} more read from the cache", "另有 {cached} 读自缓存")),
        usage.cost.map(|cost| format!("${cost:.2}")),
        (unreported > 0).then(|| {
            let ending = plural(unreported);
            say!(language, "unknown for {unreported} run{ending}", "{unreported} 次运行用量未知")
        }),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ") + "\n"
}

fn criterion((text, judged): (&str, Option<&CriterionVerdict>), language: Language) -> String {
    let word = match judged.map(|it| it.is_met) {
        Some(true) => language.pick("Met", "已满足"),
        Some(false) => language.pick("**Not met**", "**未满足**"),
        None => language.pick("Not judged", "未判定"),
    };
    let remark = judged.filter(|it| !it.remark.is_empty()).map(|it| format!("  - {}\n", plain(&it.remark)));
    format!("- {word}: {}\n{}", plain(text), remark.unwrap_or_default())
}

/// `- word (who, when): text`
fn row(word: &str, details: [Option<&str>; 2], text: &str) -> String {
    let details: Vec<String> = details.into_iter().flatten().map(plain).collect();
    let details = if details.is_empty() { String::new() } else { format!(" ({})", details.join(", ")) };
    format!("- {word}{details}{}{}\n", if text.is_empty() { "" } else { ": " }, plain(text))
}

fn verdict(verdict: &Verdict, language: Language) -> String {
    let word =
        if verdict.passed { language.pick("Pass", "合格") } else { language.pick("Fail", "不合格") };
    row(word, [verdict.by.as_ref().map(|by| by.as_str()), verdict.at.as_deref()], &verdict.summary)
}

fn exchange(entry: &Entry, language: Language) -> String {
    let word = match entry.kind {
        EntryKind::Submission => language.pick("Submitted", "提交"),
        EntryKind::Blocked => language.pick("Blocked", "阻塞"),
        _ => language.pick("Review", "审核"),
    };
    row(word, [entry.by.as_ref().map(|by| by.as_str()), entry.at.as_deref()], &entry.text)
}

fn attempt(run: &Run, language: Language) -> String {
    let duty = (run.duty != Duty::Implementer).then(|| run.duty.key());
    row(&plain(run.role.as_str()), [duty, run.model.as_deref()], run.describe_ending().get(language))
}

/// Puts text on one line, with its secrets masked, and escaped so that it makes no markup, link or mention.
pub fn plain(text: &str) -> String {
    // Forges find mentions and addresses after they have undone escapes, so those are broken instead.
    const JOINER: &str = "&#8288;";
    let text = mask(text.trim());
    let mut safe = String::new();
    for (at, character) in text.char_indices().take(LONGEST_TEXT) {
        let (before, after) = (&text[..at], &text[at + character.len_utf8()..]);
        let starts_list = before.bytes().all(|byte| byte.is_ascii_digit())
            && (after.starts_with(' ') || (at == 0 && character == '-'));
        match character {
            '\n' => safe.push_str("<br>"),
            '<' => safe.push_str("&lt;"),
            '>' => safe.push_str("&gt;"),
            '&' => safe.push_str("&amp;"),
            '@' => safe.extend(["@", JOINER]),
            '#' => safe.extend(["\\#", JOINER]),
            '!' if after.starts_with(|next: char| next.is_ascii_digit()) => safe.extend(["!", JOINER]),
            '-' if before.get(at.saturating_sub(2)..).is_some_and(|end| end.eq_ignore_ascii_case("gh")) => {
                safe.extend(["-", JOINER]);
            }
            ':' if after.starts_with("//") => safe.extend([":", JOINER]),
            '.' if before.get(at.saturating_sub(3)..).is_some_and(|end| end.eq_ignore_ascii_case("www")) => {
                safe.extend([JOINER, "."]);
            }
            '-' | '+' | '.' | ')' if starts_list => safe.extend(['\\', character]),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => safe.extend(['\\', character]),
            _ => safe.push(character),
        }
    }
    safe + if text.chars().nth(LONGEST_TEXT).is_some() { "…" } else { "" }
}

#[cfg(test)]
mod tests {
    use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

    use super::plain;

    #[test]
    fn an_agents_text_renders_as_the_same_text() {
        let texts =
            ["# Approved", "1. one", "- - -", "<img src=x> &amp; ![a](b) `c` *d* ~~e~~ $f$", "> q \\"];
        for text in texts
            .into_iter()
            .chain(["@team, see #12, GH-3, !4, https://example.invalid and www.example.invalid"])
        {
            let (written, mut shown) = (plain(text), String::new());
            for event in Parser::new_ext(&written, Options::all() - Options::ENABLE_SMART_PUNCTUATION) {
                match event {
                    Event::Text(part) => shown.push_str(&part),
                    other => assert!(
                        matches!(other, Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph)),
                        "{written}"
                    ),
                }
            }
            assert!(
                ["@team", "#12", "GH-3", "!4", "://", "www."].iter().all(|live| !shown.contains(live)),
                "{shown}"
            );
            assert_eq!(shown.replace('\u{2060}', ""), text);
        }
    }
}
