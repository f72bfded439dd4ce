//! Tests values that are written as people speak, or corrected in place.

use super::*;

/// Returns the role of a card with these lines from its third on, and the lines of its problems.
fn card(lines: &str) -> (Role, Vec<usize>) {
    let card = format!("# web\n\n{lines}\n");
    let board =
        MemoryTree::of(&[("team/board.md", "## T1 Sow\n- Status: ready\n"), ("team/web.md", &card)]).board();
    assert!(board.problems.iter().all(|problem| problem.place.file.as_str() == "team/web.md"));
    (board.roles[0].clone(), board.problems.iter().map(|problem| problem.place.line).collect())
}

fn task(lines: &str) -> Task {
    let text = format!("## T1 Sow\n{lines}\n\n## T4 Dig\n- Status: ready\n\n## T5 Weed\n- Status: ready\n");
    MemoryTree::of(&[("team/board.md", &text)]).board().tasks[0].clone()
}

#[test]
fn the_words_around_a_path_on_a_card_decide_whether_it_is_owned() {
    for (lines, owns, forbidden) in [
        ("- 可写目录: `apps/web/`（不要改 `apps/api/`）", "apps/web/", "apps/api/"),
        ("- Owns: `apps/web/` (never touch `apps/api/`, `db/`), `docs/`", "apps/web/ docs/", "apps/api/ db/"),
        ("- 可写目录: apps/web/。不得修改 apps/api/", "apps/web/", "apps/api/"),
        ("- 可写目录: apps/web/和apps/shared/，不得修改apps/api/。", "apps/web/ apps/shared/", "apps/api/"),
        ("- 可写目录: apps/web/ 和 apps/shared/", "apps/web/ apps/shared/", ""),
        ("- 可写目录: 仅 apps/web", "apps/web", ""),
        ("- 可写目录: 前端/、文档/说明.md", "前端/ 文档/说明.md", ""),
        (
            "- 可写目录: `apps/web/`（`apps/web/a/`、`apps/web/b/` 除外）",
            "apps/web/",
            "apps/web/a/ apps/web/b/",
        ),
        ("- 可写目录: 除 apps/web/keys/ 外的 apps/web/", "apps/web/", "apps/web/keys/"),
        ("- Owns: apps/web/ except apps/web/keys/.", "apps/web/", "apps/web/keys/"),
        ("- Owns: `apps/web/`, `spec/` (read-only)", "apps/web/", "spec/"),
        ("- Owns: everything outside `apps/api/`", "", "apps/api/"),
        ("- Owns: the pages in apps/web/ (React/TS)", "apps/web/", ""),
        ("- Owns: ~~apps/api/~~ apps/web/", "apps/web/", ""),
        ("- Owns: src, Makefile, app/(auth)/page.tsx", "src Makefile app/(auth)/page.tsx", ""),
        ("- Owns: [web/, \"docs/\"]", "web/ docs/", ""),
        ("- Owns: apps/web/**/*.{js,css}, docs/", "apps/web/**/*.{js,css} docs/", ""),
        ("- 可写目录:\n  - apps/web/ 前端代码\n  - 测试: tests/web/", "apps/web/ tests/web/", ""),
        ("- 禁止修改: 任何 .env 文件和 apps/web/keys/", "", "*.env apps/web/keys/"),
        ("- Forbidden: src/ (except src/web/)\n- Owns: src/web/", "src/web/", "src/"),
        ("- Owns: none.\n- Forbidden: -", "", ""),
    ] {
        let (role, problems) = card(lines);
        assert_eq!(
            (&*role.owns.join(" "), &*role.forbidden.join(" "), problems),
            (owns, forbidden, vec![]),
            "{lines}"
        );
    }
}

#[test]
fn what_a_card_says_unclearly_is_a_problem_at_its_line_and_is_not_owned() {
    for (line, owns) in [
        ("- Owns: apps/web/ except the tests", "apps/web/"),
        ("- Owns: `apps/web/`, ask before changing `apps/api/`", "apps/web/"),
        ("- 可写目录: `apps/web/`（`apps/api/` 归 Codex）", "apps/web/"),
        ("- 可写目录:\n  - apps/web/\n  - 不要改:\n    - apps/api/", "apps/web/"),
        ("- 可写目录: 前端代码", ""),
        ("- Forbidden: other people's code", ""),
        ("- 可写状态: 进行中、联调", ""),
        ("- States: never approved", ""),
    ] {
        let (role, problems) = card(line);
        assert_eq!((&*role.owns.join(" "), problems), (owns, vec![3]), "{line}");
    }
}

#[test]
fn a_cards_states_may_be_joined_by_words() {
    for states in [
        "进行中和提交",
        "只能写“进行中”和“提交”",
        "进行中 提交",
        "进行中、提交（自测之后）；不能写通过、完成",
        "only `in_progress` and submitted, never approved or done",
        "in progress, submitted by Friday",
    ] {
        let (role, problems) = card(&format!("- States: {states}"));
        assert_eq!(
            (role.states, problems),
            (Some(vec![State::InProgress, State::Submitted]), vec![]),
            "{states}"
        );
    }
}

#[test]
fn a_status_may_be_cut_short_and_does_not_count_if_struck_out_passed_or_partial() {
    for (status, state) in [
        ("~~done~~ in progress", State::InProgress),
        ("~~blocked~~ → ~~draft~~ **ready**", State::Ready),
        ("in progress ~~done~~", State::InProgress),
        ("~~done~~", State::Unknown),
        ("进行中 → 提交", State::Submitted),
        ("todo -> doing (3 March) -> done", State::Done),
        ("done → PR 12", State::Done),
        ("完成 80%", State::Unknown),
        ("done (partial)", State::Unknown),
        ("完成 100%", State::Done),
        ("done (80% coverage)", State::Done),
        ("进行中 80%", State::InProgress),
        ("🟢 可领(分批)", State::Ready),
        ("In Prog.", State::InProgress),
        ("已提", State::Unknown),
        ("Merge", State::Unknown),
    ] {
        assert_eq!(task(&format!("- Status: {status}")).state, state, "{status}");
    }
    assert_eq!(task("- ~~Status: done~~\n- Status: ready").state, State::Ready);
    let states =
        |text| MemoryTree::page(text).board().tasks.iter().map(|task| task.state).collect::<Vec<_>>();
    assert_eq!(states("- [ ] ~~BLOCKED~~ Sow\n- [ ] ~~✅~~ Dig\n- [ ] Weed (~~done~~)\n"), [State::Ready; 3]);
    assert_eq!(states("| ID | Task | Status |\n|-|-|-|\n| T1 | ~~Sow~~ | ~~Done~~ |\n"), [State::Done]);
}

#[test]
fn a_change_of_state_rewrites_the_live_status() {
    for (old, new) in
        [("进行中 → 提交", "进行中 → 通过"), ("~~完成~~ 提交", "~~完成~~ 通过"), ("完成 80%", "通过")]
    {
        let page = |status| format!("## T1 播种\n- 状态: {status}\n");
        assert_eq!(
            MemoryTree::page(&page(old)).changed(&to_state("T1", State::Approved)).text("TASKS.md"),
            page(new)
        );
    }
}

#[test]
fn a_task_that_is_opened_again_loses_the_strike_through_its_title() {
    for (old, new) in [
        ("- [x] ~~T1 Sow~~ (late)\n", "- [ ] T1 Sow (late)\n"),
        ("## To do\n- T1 ~~Sow~~\n", "## To do\n- T1 Sow\n"),
    ] {
        assert_eq!(MemoryTree::page(old).changed(&to_state("T1", State::Ready)).text("TASKS.md"), new);
    }
}

#[test]
fn the_next_id_follows_the_last_group_at_the_outermost_depth() {
    for (ids, next) in [
        ("7.2 7.3 7.3.1 7.3.2", "7.4"),
        ("1 1.1 2 2.1", "3"),
        ("P1-1 P1-2 P2-1", "P2-2"),
        ("T1 T2 T3 BUG-9", "T4"),
    ] {
        assert_eq!(id::next(ids.split(' ')), Some(next.into()));
    }
}

#[test]
fn a_line_that_was_pasted_with_non_breaking_spaces_is_a_task() {
    let files = MemoryTree::page(&"- [ ] T1 Sow\n".replace(' ', "\u{a0}"));
    assert_eq!(summary(&files.board().tasks[0]), "ready T1 Sow");
    kinds::accepts_changes(&files);
}

#[test]
fn struck_out_owners_and_dependencies_do_not_count() {
    for (lines, read) in [
        ("- Owner: ~~ana~~ ben\n- Depends on: ~~T4~~", " @ben"),
        ("- Owner: ana → ben\n- Depends on: ~~T4~~, T5", " @ben <- T5"),
        ("- Owner: ~~ana~~", ""),
    ] {
        assert_eq!(summary(&task(&format!("- Status: ready\n{lines}"))), format!("ready T1 Sow{read}"));
    }
}

#[test]
fn context_is_found_in_links_and_sentences() {
    for (value, context) in [
        ("[接口约定](../spec/api.md)", "spec/api.md"),
        (
            "见[读者](../spec/api.md#%E8%AF%BB%E8%80%85)和[手册](https://example.invalid/a.md)",
            "spec/api.md#读者",
        ),
        ("见 spec/api.md。", "spec/api.md"),
        ("spec/api.md §读者", "spec/api.md#读者"),
        ("`spec/api.md` § 读者、spec/", "spec/api.md#读者|spec/"),
        ("spec/api.md#GET /loans/{id}, spec/b.md", "spec/api.md#GET /loans/{id}|spec/b.md"),
        ("We run Node.js v1.2, e.g. in CI/CD (see docs/ci.md).", "docs/ci.md"),
    ] {
        assert_eq!(
            task(&format!("- Status: ready\n- Context: {value}")).context.join("|"),
            context,
            "{value}"
        );
    }
}
