//! What an agent can and cannot do in its sandbox. These need bubblewrap, git and curl.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;

use rustix::process::Signal;

use crate::harness::{TestProject, wait_until, write_script};
use crate::processes::{as_api, signal, start, team_with, worktree};

const COMMIT: &str = "echo lent > apps/api/lend.py && git add --all && git commit -qm 'Lend a book'";

fn team() -> TestProject {
    team_with("sandbox: bwrap\n")
}

pub fn write_file(file: &Path, text: &str) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, text).unwrap();
}

/// Writes these scripts, and returns a `PATH` that finds them first.
pub fn path_with(team: &TestProject, programs: &[(&str, &str)]) -> String {
    let bin = team.home.join("bin");
    for (name, script) in programs {
        write_script(&bin.join(name), script);
    }
    format!("{}:/usr/bin:/bin", bin.display())
}

/// Starts a server that answers with its name and the request's first line, and returns its port.
pub fn serve(name: &'static str) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut client in listener.incoming().map(Result::unwrap) {
            let head: Vec<String> = BufReader::new(&client)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            let _ = write!(client, "HTTP/1.0 200 OK\r\n\r\n{name}: {}\n", head[0]);
        }
    });
    port
}

#[test]
fn an_agent_edits_commits_and_submits_with_packed_refs_and_a_hook() {
    let team = team();
    team.git(&["gc", "--quiet"]);
    team.hook("commit-msg", "case $HELMROOM_COMMITTING in '') echo 'Hooked: yes' >> \"$1\";; esac");
    let script =
        format!("helmroom claim T201 && {COMMIT} && helmroom diff T201 && helmroom submit T201 -m Done");
    let ran = as_api(&team, &script).succeeds().prints("+lent");
    assert_eq!(ran.stderr, "");
    assert_eq!(team.task("T201")["state"], "submitted");
    assert_eq!(team.git(&["log", "-1", "--format=%an: %B", "task/T201"]), "Tester: Lend a book\nHooked: yes");
    assert_eq!(worktree(&team, "T201").status(), "");
    team.git(&["fsck", "--strict"]);
}

#[test]
fn an_agent_can_amend_stash_and_rebase_its_own_branch() {
    let team = team();
    as_api(&team, COMMIT).succeeds();
    team.commit_file("apps/api/loans.py", "newer\n", "Move on");
    let script = "echo more >> apps/api/lend.py && git stash -q && git rebase -q main && git stash pop -q \
                  && git commit -qa --amend -m 'Lend more'";
    as_api(&team, script).succeeds();
    assert_eq!(worktree(&team, "T201").subjects(), ["Lend more", "Move on", "Start"]);
}

#[test]
fn a_merge_under_way_goes_into_the_sandbox_and_comes_out_of_it() {
    let team = team();
    as_api(&team, COMMIT).succeeds();
    team.commit_file("apps/api/lend.py", "theirs\n", "Lend otherwise");
    let own = worktree(&team, "T201");
    let is_merging = || own.try_git(&["rev-parse", "--verify", "MERGE_HEAD"]).code == Some(0);
    as_api(&team, "git merge main").exits(1);
    assert!(is_merging());
    as_api(&team, "git reset -q --hard").succeeds();
    assert!(!is_merging());
    own.try_git(&["merge", "main"]).exits(1);
    as_api(&team, "echo both > apps/api/lend.py; git commit -qa --no-edit").succeeds();
    assert_eq!([own.git(&["rev-parse", "HEAD^2"]), own.status()], [team.head(), String::new()]);
    assert!(!is_merging());
}

#[test]
fn an_agent_writes_only_what_is_its_own() {
    let team = team();
    let root = team.root.to_str().unwrap();
    team.write(".git/helmroom/checkpoints/ledger", "");
    let closed = [
        "apps/web/list.js",
        "apps/web/new.js",
        "apps/api/keys/new.pem",
        "tools/new.sh",
        "helmroom.yaml",
        "team/web.md",
        ".git",
        "$0/apps/api/loans.py",
        "$0/team/board.md",
        "$0/.git/config",
        "$0/.git/hooks/pre-commit",
        "$0/.git/refs/heads/main",
        "$0/.git/objects/new",
        "$0/.git/helmroom/ledger.jsonl",
        "$0/.git/helmroom/checkpoints/ledger",
    ];
    let writes = closed.iter().chain(&["apps/api/new.py", "build.log", "/tmp/scratch"]);
    let script: String =
        writes.map(|file| format!("(echo x >> \"{file}\") && echo 'wrote {file}'\n")).collect();
    let ran = team.run(&["exec", "api", "--", "sh", "-c", &script, root]);
    assert_eq!(ran.stdout, "wrote apps/api/new.py\nwrote build.log\nwrote /tmp/scratch\n");
    assert_eq!(team.status(), "");
}

#[test]
fn no_other_branch_and_no_setting_changes() {
    let team = team();
    team.git(&["branch", "task/T102"]);
    let (start, config) = (team.head(), team.read(".git/config"));
    let script = format!(
        "{COMMIT}; git update-ref refs/heads/main HEAD || echo no main; git config a.b c || echo no setting
         git branch -f task/T102; git tag mine"
    );
    as_api(&team, &script).prints("no main\nno setting");
    assert_eq!([team.head(), team.git(&["rev-parse", "task/T102"])], [start.clone(), start]);
    assert_eq!([team.git(&["tag"]), team.read(".git/config")], [String::new(), config]);
}

#[test]
fn a_commit_reaches_its_branch_at_once_and_survives_a_crash() {
    let team = team();
    let script = format!(
        "{COMMIT}; echo ready; until [ -e go ]; do sleep 0.05; done
                          git commit -q --allow-empty -m Last; echo done; sleep 300"
    );
    let running = start(&team, "api", &script);
    let subject = || team.git(&["log", "-1", "--format=%s", "role/api"]);
    wait_until("the commit is on the branch", || subject() == "Lend a book");
    signal(&team, "keeper", Signal::STOP);
    signal(&team, "launcher", Signal::STOP);
    worktree(&team, "role-api").write("go", "");
    assert_eq!(running.next_line(), "done");
    signal(&team, "keeper", Signal::KILL);
    running.kill();
    assert_eq!(subject(), "Lend a book");
    team.run(&["exec", "api", "--", "git", "log", "--format=%s"]).prints("Last\nLend a book");
}

#[test]
fn a_branch_that_the_pm_moved_meanwhile_loses_neither_side() {
    let team = team();
    let running = start(&team, "api", &format!("echo ready; until [ -e go ]; do sleep 0.05; done; {COMMIT}"));
    let own = worktree(&team, "role-api");
    own.commit_file("apps/api/fix.py", "fixed\n", "Fix by hand");
    own.write("go", "");
    running.finish().exits(3).complains("refs/helmroom/saved/");
    assert_eq!(own.subjects()[0], "Fix by hand");
    assert!(team.git(&["log", "--all", "--format=%s"]).contains("Lend a book"));
}

#[test]
fn no_flag_or_variable_makes_an_agent_the_pm() {
    let team = team();
    let other = TestProject::team();
    for call in [
        "helmroom --as pm approve T102",
        "helmroom set T102 approved --as pm",
        "HELMROOM_ROLE=pm helmroom set T102 approved",
        "env -i /run/helmroom/bin/helmroom set T102 approved",
        "helmroom exec web -- true",
        "helmroom demo made",
        "helmroom",
    ] {
        as_api(&team, call).exits(3);
    }
    assert_eq!(team.task("T102")["state"], "submitted");
    as_api(&team, &format!("helmroom -C {} claim T201 --board TODO.md", other.root.display())).succeeds();
    assert_eq!([&team.task("T201")["state"], &other.task("T201")["state"]], ["in_progress", "ready"]);
}

#[test]
fn the_mcp_server_answers_through_the_relay_and_knows_the_latest_commit() {
    let hello = r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}"#;
    let diff = r#"{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"diff","arguments":{"id":"T201"}}}"#;
    let script = format!(
        "mkfifo /tmp/in /tmp/out; helmroom mcp < /tmp/in > /tmp/out & exec 3> /tmp/in 4< /tmp/out
         echo '{hello}' >&3; head -1 <&4; {COMMIT}; echo '{diff}' >&3; head -1 <&4"
    );
    as_api(&team(), &script).succeeds().prints("You are api").prints("+lent");
}

#[test]
fn only_the_agents_own_login_and_what_is_configured_are_visible() {
    let team = team_with("sandbox: {engine: bwrap, read: [~/.npmrc], write: [~/cache], env: [NPM_TOKEN]}\n");
    for file in [".ssh/id", ".codex/auth.json", ".claude/login", ".npmrc", "cache/old"] {
        write_file(&team.home.join(file), &format!("seen {file}\n"));
    }
    let script = "cd; cat .ssh/id .codex/auth.json .claude/login .npmrc; echo $GITHUB_TOKEN $ANTHROPIC_API_KEY $NPM_TOKEN
                  touch .claude/session cache/new stray";
    let path = path_with(&team, &[("claude", script)]);
    let variables =
        [("PATH", &*path), ("GITHUB_TOKEN", "hub"), ("ANTHROPIC_API_KEY", "model"), ("NPM_TOKEN", "npm")];
    let ran = team.run_with(&variables, &["exec", "api", "--", "claude"]).succeeds();
    assert_eq!(ran.stdout, "seen .claude/login\nseen .npmrc\nmodel npm\n");
    assert_eq!(
        [".claude/session", "cache/new", "stray"].map(|file| team.home.join(file).exists()),
        [true, true, false]
    );
}

#[test]
fn a_role_with_a_home_of_its_own_finds_its_login_there() {
    let team = team();
    let own = team.home.join("second account");
    write_file(&own.join(".claude/login"), "own login\n");
    write_file(&team.home.join(".claude/login"), "the PM's login\n");
    let roles = format!("roles: [{{name: api, env: {{HOME: '{}'}}}}]", own.display());
    team.commit_file("helmroom.yaml", &format!("sandbox: {{engine: bwrap}}\n{roles}\n"), "Add an account");
    team.pm(&["patrol", "--accept"]);
    let script = format!("cat ~/.claude/login; cat '{}/.claude/login'; true", team.home.display());
    let path = path_with(&team, &[("claude", &script)]);
    let ran = team.run_with(&[("PATH", &path)], &["exec", "api", "--", "claude"]).succeeds();
    assert_eq!(ran.stdout, "own login\n");
}

#[test]
fn plain_settings_reach_every_program_and_a_vendors_key_only_its_own() {
    let team = team();
    let script = "echo $MAX_THINKING_TOKENS $AWS_REGION $AWS_SECRET_ACCESS_KEY \
                  $AWS_BEARER_TOKEN_BEDROCK $CODEX_ACCESS_TOKEN $ZHIPU_API_KEY $OPENCODE_CONFIG_CONTENT";
    let path = path_with(&team, &["claude", "codex", "opencode", "other"].map(|name| (name, script)));
    let variables = [
        ("PATH", &*path),
        ("MAX_THINKING_TOKENS", "8000"),
        ("AWS_REGION", "north"),
        ("AWS_SECRET_ACCESS_KEY", "cloud"),
        ("AWS_BEARER_TOKEN_BEDROCK", "bedrock"),
        ("CODEX_ACCESS_TOKEN", "access"),
        ("ZHIPU_API_KEY", "glm"),
        ("OPENCODE_CONFIG_CONTENT", "{}"),
    ];
    for (program, own) in
        [("claude", " bedrock"), ("codex", " access"), ("opencode", " glm {}"), ("other", "")]
    {
        let ran = team.run_with(&variables, &["exec", "api", "--", program]).succeeds();
        assert_eq!(ran.stdout, format!("8000 north{own}\n"));
    }
    let team = team_with("sandbox: bwrap\nroles: [{name: api, agent: codex}]\n");
    let withheld = "AWS_BEARER_TOKEN_BEDROCK, AWS_SECRET_ACCESS_KEY, OPENCODE_CONFIG_CONTENT, TMUX_TMPDIR, ZHIPU_API_KEY;";
    team.run_with(&variables, &["doctor"]).prints(&format!("withheld from api: {withheld}"));
}

#[test]
fn a_program_installed_in_the_home_folder_runs_and_cannot_stand_in_for_the_engine() {
    let team = team_with("sandbox: bwrap\nroles: [{name: api, env: {PATH: 'apps/api:/usr/bin:/bin'}}]\n");
    let path = path_with(&team, &[("../npm/node_modules/agent/cli", "cat ~/npm/node_modules/agent/data")]);
    write_file(&team.home.join("npm/node_modules/agent/data"), "installed");
    std::os::unix::fs::symlink(team.home.join("npm/node_modules/agent/cli"), team.home.join("bin/agent"))
        .unwrap();
    team.run_with(&[("PATH", &path)], &["exec", "web", "--", "agent"]).succeeds().prints("installed");
    as_api(&team, "cp /bin/false apps/api/bwrap").succeeds();
    as_api(&team, "true").succeeds();
}

#[test]
fn the_network_is_on_or_off() {
    let fetch = format!("curl -s http://127.0.0.1:{}/", serve("near"));
    as_api(&team(), &fetch).succeeds().prints("near");
    as_api(&team_with("sandbox: {engine: bwrap, network: off}\n"), &fetch).exits(7);
}

#[test]
fn a_list_of_hosts_lets_through_those_and_the_models_and_names_the_rest() {
    let (listed, model, other) = (serve("listed"), serve("model"), serve("other"));
    let team = team_with(&format!(
        "sandbox: {{engine: bwrap, network: ['127.0.0.1:{listed}']}}\n\
         roles: [{{name: api, agent: claude, env: {{ANTHROPIC_BASE_URL: 'http://127.0.0.1:{model}'}}}}]\n"
    ));
    let fetch = |port: u16, how: &str| as_api(&team, &format!("curl -sf {how} http://127.0.0.1:{port}/a?b"));
    for how in ["", "--proxytunnel", "--noproxy '*'"] {
        fetch(listed, how).succeeds().prints("listed: GET /a?b HTTP/1.1");
    }
    fetch(model, "").succeeds().prints("model: ");
    for how in ["", "--proxytunnel"] {
        fetch(other, how)
            .omits("other: ")
            .complains(&format!("helmroom: refused a connection to 127.0.0.1:{other}"));
    }
    fetch(other, "--noproxy '*'").exits(7);
}

#[test]
fn a_run_is_held_to_its_memory_and_its_cores() {
    let team = team_with("sandbox: {engine: bwrap, memory: 32m, cpus: 0.5}\n");
    as_api(&team, "nproc").prints("1\n").complains("not enforced as a quota");
    let allocate_64_mb = "big=$(head -c 64000000 /dev/zero | tr '\\0' x); sleep 50; echo ${#big}";
    as_api(&team, allocate_64_mb).exits(137).complains("helmroom: ended at its memory limit of 32 MiB");
}

#[test]
fn a_sandbox_that_cannot_start_is_an_error_by_name_and_a_warning_under_auto() {
    let run = |config: &str| {
        let team = team_with(config);
        let path = path_with(&team, &[("bwrap", "echo no namespaces >&2; exit 1")]);
        team.run_with(&[("PATH", &path)], &["exec", "api", "--", "echo", "started"])
    };
    run("sandbox: bwrap\n").exits(1).omits("started").complains("no namespaces").complains("Install");
    run("sandbox: docker\n").exits(1).complains("needs an image");
    run("sandbox: {network: off}\n")
        .prints("started")
        .complains("no sandbox")
        .complains("network limit is not enforced");
}

#[test]
fn docker_and_podman_get_the_same_restrictions_and_are_told_to_end_the_container() {
    for (engine, user) in [("docker", "--user="), ("podman", "--userns=keep-id")] {
        let limits = "image: agents:1, memory: 1g, cpus: 1.5, network: [example.invalid], env: [NPM_TOKEN]";
        let team = team_with(&format!("sandbox: {{engine: {engine}, {limits}}}\n"));
        let path = path_with(&team, &[(engine, r#"printf '%s\n' "$@" > "$HOME/$1""#)]);
        let variables = [("PATH", &*path), ("NPM_TOKEN", "hidden-value"), ("GITHUB_TOKEN", "hub")];
        team.run_with(&variables, &["exec", "api", "--", "agent", "--flag"]).succeeds();
        let line = fs::read_to_string(team.home.join("run")).unwrap();
        let bind = |path: &Path, how: &str| {
            format!("type=bind,\"source={0}\",\"target={0}\"{how}\n", path.display())
        };
        let own = worktree(&team, "role-api");
        for part in [
            "--cap-drop=ALL\n",
            "--network=none\n--memory=1073741824\n--memory-swap=1073741824\n--cpus=1.5\n",
            "--env=HELMROOM_ROLE\n--env=NPM_TOKEN\n",
            user,
            &bind(&own.root, ""),
            &bind(&own.path("apps/web"), ",readonly"),
            &bind(&team.root, ",readonly"),
            &format!("type=tmpfs,\"target={}\"", team.path(".git").display()),
            "agents:1\n/run/helmroom/bin/helmroom\nkeep\n--bridge\n--\nagent\n--flag\n",
        ] {
            assert!(line.contains(part), "no {part:?} in\n{line}");
        }
        assert!(!line.contains("hidden-value") && !line.contains("GITHUB_TOKEN"));
        let name = line.lines().find_map(|option| option.strip_prefix("--name=")).unwrap();
        assert!(fs::read_to_string(team.home.join("rm")).unwrap().contains(name));
    }
}
