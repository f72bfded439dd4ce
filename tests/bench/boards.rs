//! Boards of any size. Half of the tasks are done, a tenth in progress, and a third wait on another.

use crate::scratch::{Repository, Scratch};

/// The title of the first task, which is on every first screen.
pub const FIRST: &str = "Opening";
pub const ONE_FILE: &str = "TASKS.md";

const OWNERS: [&str; 4] = ["web", "api", "docs", "ops"];
const VERBS: [&str; 7] = ["Add", "Fix", "Document", "Measure", "Translate", "Split", "Validate"];
const THINGS: [&str; 5] = ["the loan form", "overdue notices", "the search index", "cover images", "exports"];
const DESCRIPTION: &str = "Readers have asked for this more than once. Keep the present behaviour for \
                           existing records, and say in the release notes what changes for new ones.";
const CRITERIA: [&str; 3] = ["It works on a narrow screen", "An error says what to do", "A test covers it"];

/// The configuration that `backlog init --defaults` writes, changed to commit each change and use no remote.
const BACKLOG_CONFIG: &str = "project_name: \"bench\"\ndefault_status: \"To Do\"\n\
    statuses: [\"To Do\", \"In Progress\", \"Done\"]\nlabels: []\ndate_format: yyyy-mm-dd\n\
    max_column_width: 20\nauto_open_browser: true\ndefault_port: 6420\nremote_operations: false\n\
    auto_commit: true\nfilesystem_only: false\nbypass_git_hooks: false\ncheck_active_branches: true\n\
    active_branch_days: 30\ntask_prefix: \"task\"\n";

struct Task {
    title: String,
    status: &'static str,
    owner: &'static str,
    after: Option<usize>,
}

fn task(number: usize) -> Task {
    let title = format!("{} {} {number}", VERBS[number % VERBS.len()], THINGS[number % THINGS.len()]);
    Task {
        title: if number == 1 { FIRST.to_owned() } else { title },
        status: match number % 10 {
            1..=4 => "To Do",
            5 => "In Progress",
            _ => "Done",
        },
        owner: OWNERS[number % OWNERS.len()],
        after: (number.is_multiple_of(3) && number > 10).then(|| number - 10),
    }
}

pub fn task_file(number: usize) -> String {
    format!("backlog/tasks/task-{number} - {}.md", task(number).title.replace(' ', "-"))
}

/// Creates a board with a file for each task, as Backlog.md writes them.
pub fn as_files(scratch: &Scratch, name: &str, count: usize) -> Repository {
    let repository = scratch.repository(name);
    repository.write("backlog/config.yml", BACKLOG_CONFIG);
    let criteria: String = (1..).zip(CRITERIA).map(|(at, text)| format!("- [ ] #{at} {text}\n")).collect();
    for number in 1..=count {
        let Task { title, status, owner, after } = task(number);
        let after = after.map_or(" []".to_owned(), |other| format!("\n  - TASK-{other}"));
        let text = format!(
            "---\nid: TASK-{number}\ntitle: {title}\nstatus: {status}\nassignee:\n  - '@{owner}'\n\
             created_date: '2026-01-05 09:30'\nlabels:\n  - library\ndependencies:{after}\npriority: medium\n\
             ordinal: {number}000\n---\n\n## Description\n\n<!-- SECTION:DESCRIPTION:BEGIN -->\n{DESCRIPTION}\n\
             <!-- SECTION:DESCRIPTION:END -->\n\n## Acceptance Criteria\n<!-- AC:BEGIN -->\n{criteria}<!-- AC:END -->\n"
        );
        repository.write(&task_file(number), &text);
    }
    repository.commit_all("Start");
    repository
}

/// Returns the same tasks as sections of one text.
pub fn sections(count: usize) -> String {
    let criteria: String = CRITERIA.map(|text| format!("  - [ ] {text}\n")).concat();
    let section = |number| {
        let Task { title, status, owner, after } = task(number);
        let after = after.map(|other| format!("- Depends on: TASK-{other}\n")).unwrap_or_default();
        format!(
            "\n### TASK-{number} {title}\n- Owner: {owner}\n- Status: {status}\n{after}- Priority: medium\n\
             - Acceptance:\n{criteria}\n{DESCRIPTION}\n"
        )
    };
    format!("# Tasks\n{}", (1..=count).map(section).collect::<String>())
}

pub fn as_one_file(scratch: &Scratch, name: &str, count: usize) -> Repository {
    let repository = scratch.repository(name);
    repository.write(ONE_FILE, &sections(count));
    repository.commit_all("Start");
    repository
}

/// Returns the files of a team with a card for each role.
pub fn team(count: usize) -> Vec<(String, String)> {
    let card = |role| {
        let text = format!("# {role}\n\nSTOP_NOW:\n\n- Owns: `apps/{role}/`\n\n## Work log\n");
        (format!("team/{role}.md"), text)
    };
    OWNERS.map(card).into_iter().chain([("team/board.md".to_owned(), sections(count))]).collect()
}

/// Returns source code with something for the highlighter on each line.
pub fn code(lines: usize, version: usize) -> String {
    let line =
        |at| format!("export const limit{at} = clamp(\"shelf {at}\", {}); // per reader\n", at + version);
    (0..lines).map(line).collect()
}
