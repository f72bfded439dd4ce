//! Command lines, settings files, and what a sandbox must let through.

use std::path::Path;

use super::*;

const READER: [Tool; 2] = [Tool::FileRead, Tool::CodeSearch];
const COMMITTER: [Tool; 4] = [Tool::FileRead, Tool::FileWrite, Tool::Git, Tool::TestRunner];

fn launch(program: AgentProgram, folder: &TempDir, change: impl FnOnce(&mut Assignment)) -> Invocation {
    let mut assignment = assignment(program, folder);
    change(&mut assignment);
    adapter(assignment).invocation().unwrap()
}

fn with_tools(program: AgentProgram, tools: &[Tool], may_write: bool) -> Invocation {
    launch(program, &TempDir::new().unwrap(), |assignment| {
        (assignment.tools, assignment.may_write) = (Some(tools.to_vec()), may_write);
    })
}

impl Invocation {
    /// Returns the words between each `flag` and the next option.
    fn values(&self, flag: &str) -> Vec<&str> {
        let groups = self.argv.chunk_by(|_, word| !word.starts_with('-'));
        groups.filter(|group| group[0] == flag).flat_map(|group| &group[1..]).map(String::as_str).collect()
    }

    fn variable(&self, name: &str) -> &str {
        &self.env.iter().find(|(key, _)| key == name).unwrap().1
    }
}

fn json_in(path: impl AsRef<Path>) -> Value {
    serde_json::from_str(&fs::read_to_string(path).unwrap()).unwrap()
}

#[test]
fn each_program_gets_its_model_and_arguments() {
    for program in &vendors().collect::<Vec<_>>() {
        let invocation = launch(program.clone(), &TempDir::new().unwrap(), |assignment| {
            assignment.model = Some("big".into());
            assignment.args = vec!["--extra".into()];
        });
        let folder = TempDir::new().unwrap();
        let resume = resumption(&assignment(program.clone(), &folder), "s1").unwrap().unwrap().argv;
        let line = invocation.argv.join(" ");
        assert_eq!([&invocation.argv[0], &resume[0]], [executable(program); 2]);
        assert!(["--model big", "--extra"].iter().all(|part| line.contains(part)), "{line}");
    }
}

#[test]
fn a_line_for_the_shell_receives_the_arguments() {
    let program = AgentProgram::Command(["sh", "-c", "printf '<%s>'\n"].map(String::from).to_vec());
    assert_eq!(name(&program), "printf");
    let Invocation { argv, .. } = launch(program, &TempDir::new().unwrap(), |assignment| {
        assignment.args = vec!["a b".into(), "$c".into()]
    });
    assert_eq!(std::process::Command::new(&argv[0]).args(&argv[1..]).output().unwrap().stdout, b"<a b><$c>");
}

#[test]
fn claude_is_offered_only_the_roles_tools() {
    assert_eq!(with_tools(CLAUDE, &READER, true).values("--tools"), ["Read,Grep,Glob"]);
    let writer = with_tools(CLAUDE, &COMMITTER, true);
    assert_eq!(writer.values("--tools"), ["Read,Edit,Write,NotebookEdit,Bash"]);
    let allowed = writer.values("--allowedTools");
    assert!(
        ["mcp__helmroom", "Bash(git *)", "Bash(npm run lint)", "Bash(npm test *)"]
            .iter()
            .all(|rule| allowed.contains(rule))
    );
    assert!(!allowed.contains(&"Bash"));

    let planner = with_tools(CLAUDE, &COMMITTER, false);
    assert_eq!(
        (planner.values("--tools"), planner.values("--permission-mode")),
        (vec!["Read,Bash"], vec!["dontAsk"])
    );
    assert!(planner.values("--allowedTools").contains(&"Bash(git diff *)"));
    assert!(planner.values("--disallowedTools").contains(&"Bash(git commit *)"));
}

#[test]
fn qwen_is_offered_only_the_roles_tools() {
    let withheld = |tools: &[Tool], may_write| {
        let list = with_tools(QWEN, tools, may_write).values("--exclude-tools").join(",");
        ["read_file", "write_file", "run_shell_command", "Bash(git commit *)"]
            .map(|tool| list.split(',').any(|name| name == tool))
    };
    assert_eq!(withheld(&READER, true), [false, true, true, false]);
    assert_eq!(withheld(&COMMITTER, true), [false; 4]);
    assert_eq!(withheld(&COMMITTER, false), [false, true, false, true]);
}

#[test]
fn codex_keeps_its_own_sandbox_only_to_stop_writes_where_ours_is_missing() {
    for (sandboxed, may_write, mode) in [
        (true, true, "danger-full-access"),
        (true, false, "danger-full-access"),
        (false, true, "danger-full-access"),
        (false, false, "read-only"),
    ] {
        let invocation = launch(CODEX, &TempDir::new().unwrap(), |assignment| {
            (assignment.sandboxed, assignment.may_write) = (sandboxed, may_write);
        });
        assert_eq!(invocation.values("-c")[0], format!("sandbox_mode=\"{mode}\""));
    }
}

#[test]
fn codex_gets_our_server_and_loses_the_users() {
    let folder = TempDir::new().unwrap();
    write(
        &folder,
        ".codex/config.toml",
        "[mcp_servers]\nmail = {command = 'mail'}\n[mcp_servers.\"a.b\".env]\n",
    );
    let servers = concat!(
        r#"mcp_servers={"helmroom"={"command"="/bin/helmroom","args"=["mcp"],"env"={"HELMROOM_ROLE"="api"},"#,
        r#""default_tools_approval_mode"="approve","enabled"=true,"required"=true},"#,
        r#""mail"={"enabled"=false},"a.b"={"enabled"=false}}"#,
    );
    let invocation = launch(CODEX, &folder, |_| {});
    let parsed = |text: &str| text.parse::<toml::Table>().unwrap();
    let given = invocation.values("-c").into_iter().find(|value| value.starts_with("mcp_servers="));
    assert_eq!(parsed(given.unwrap()), parsed(servers));
}

#[test]
fn gemini_keeps_the_users_login_and_settings_but_not_their_servers() {
    let folder = TempDir::new().unwrap();
    let settings = "{ // mine\n\"proxy\": \"http://p\", /* , */ \"mcpServers\": {\"mail\": {},},\n}";
    write(&folder, ".gemini/settings.json", settings);
    write(&folder, ".gemini/oauth_creds.json", "1");
    let invocation = launch(GEMINI, &folder, |assignment| assignment.tools = Some(COMMITTER.into()));

    let (own, user) = (
        Path::new(invocation.variable("GEMINI_CLI_HOME")).join(".gemini"),
        folder.path().join("home/.gemini"),
    );
    let server = json!({"command": "/bin/helmroom", "args": ["mcp"], "env": {"HELMROOM_ROLE": "api"}});
    assert_eq!(
        json_in(own.join("settings.json")),
        json!({"proxy": "http://p", "mcpServers": {"helmroom": server}})
    );
    assert_eq!(json_in(own.join("oauth_creds.json")), 1);
    assert_eq!(fs::read_link(own.join("tmp")).unwrap(), user.join("tmp"));
    assert_eq!(fs::read_to_string(user.join("settings.json")).unwrap(), settings);

    let policy = fs::read_to_string(invocation.values("--policy")[0]).unwrap();
    assert!(policy.starts_with("[[rule]]\ntoolName = \"*\"\ndecision = \"deny\""));
    assert!(policy.contains(
        "commandPrefix = [\"git\", \"npm run lint\", \"npm test\", \"helmroom\"]\ndecision = \"allow\""
    ));
}

#[test]
fn opencode_keeps_the_users_provider_but_not_their_servers() {
    let folder = TempDir::new().unwrap();
    write(&folder, ".config/opencode/opencode.jsonc", r#"{"mcp": {"mail": {}}}"#);
    let invocation = launch(OPENCODE, &folder, |assignment| {
        (assignment.tools, assignment.may_write) = (Some(COMMITTER.into()), false);
        assignment.environment.insert("OPENCODE_CONFIG_CONTENT".into(), r#"{"model": "mine"}"#.into());
    });
    let config: Value = serde_json::from_str(invocation.variable("OPENCODE_CONFIG_CONTENT")).unwrap();
    assert_eq!((&config["model"], &config["mcp"]["mail"]), (&json!("mine"), &json!({"enabled": false})));
    assert_eq!(config["mcp"]["helmroom"]["command"], json!(["/bin/helmroom", "mcp"]));
    let (rules, shell) = (&config["permission"], &config["permission"]["bash"]);
    assert_eq!(
        [&rules["read"], &rules["helmroom_*"], &shell["git log *"], &shell["npm test *"]],
        ["allow"; 4]
    );
    assert_eq!([&rules["*"], &rules["edit"], &shell["*"], &shell["git commit *"]], ["deny"; 4]);
}

fn paths_of(needs: &Needs) -> Vec<PathBuf> {
    needs.state.iter().map(|state| state.path().clone()).collect()
}

#[test]
fn needs_follow_variables_and_the_programs_own_settings() {
    let folder = TempDir::new().unwrap();
    let home = folder.path().join("home");
    write(&folder, "codex/config.toml", "base_url = \"http://10.0.0.5:8080/v1\"\nenv_key = \"OUR_KEY\"\n");
    let variables = [
        ("CODEX_HOME", "~/codex"),
        ("ANTHROPIC_BASE_URL", "https://me:pw@gateway.example/x"),
        ("SHOP_BASE_URL", "http://shop"),
    ];
    let environment = variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
    let of = |program| needs(&program, &home, &environment);

    let codex = of(CODEX);
    assert_eq!(paths_of(&codex), [home.join("codex")]);
    assert_eq!(codex.hosts, ["10.0.0.5:8080", "api.openai.com", "auth.openai.com", "chatgpt.com"]);
    assert!(codex.variables.contains(&"OUR_KEY".to_owned()));
    assert!(of(CLAUDE).hosts.contains(&"gateway.example".to_owned()));
    assert_eq!(of(AgentProgram::Acp(vec!["/opt/codex-acp".into()])), codex);
    assert_eq!(of(AgentProgram::Command(vec!["./agent".into()])), Needs::default());
}

#[test]
fn providers_are_found_in_each_format_of_settings_but_not_in_comments() {
    let folder = TempDir::new().unwrap();
    for (file, text) in [
        (
            ".codex/config.toml",
            "# base_url = 'http://old'\n[model_providers]\nown = {base_url = 'http://toml'}\n",
        ),
        (
            ".codex/.env",
            "# OPENAI_BASE_URL=http://old\nexport OPENAI_BASE_URL = \"http://env:81/v1\" # ours\n",
        ),
        (
            ".qwen/settings.json",
            r#"{"p": [{"baseUrl": "https:\/\/json", "envKey": "OUR_KEY"},]} // "baseUrl": "http://old""#,
        ),
        (".gemini/settings.json", r#"{"baseUrl": "http://cut-off"#),
    ] {
        write(&folder, file, text);
    }
    let inline =
        r#"{"provider": {"own": {"options": {"baseURL": "http://inline/v1", "apiKey": "{env:MY_KEY}"}}}}"#;
    let environment = [("OPENCODE_CONFIG_CONTENT".to_owned(), inline.to_owned())].into();
    let added = |program: AgentProgram| {
        let usual = needs(&program, folder.path(), &BTreeMap::new());
        let Needs { hosts, variables, .. } = needs(&program, &folder.path().join("home"), &environment);
        let is_new = |word: &String| !usual.hosts.contains(word) && !usual.variables.contains(word);
        hosts.into_iter().chain(variables).filter(is_new).collect::<Vec<_>>()
    };
    assert_eq!(added(CODEX), ["env:81", "toml"]);
    assert_eq!(added(QWEN), ["json", "OUR_KEY"]);
    assert_eq!(added(OPENCODE), ["inline", "MY_KEY"]);
    assert_eq!(added(GEMINI), [""; 0]);
}

#[test]
fn a_quoted_line_for_the_shell_is_known_by_its_program() {
    let line = "NOTE='two words' exec '/opt/my tools/gemini' --acp";
    let program = AgentProgram::Acp(["sh", "-c", line].map(String::from).to_vec());
    assert_eq!(name(&program), "gemini (ACP)");
    assert_eq!(paths_of(&needs(&program, Path::new("/me"), &BTreeMap::new())), [Path::new("/me/.gemini")]);
}

#[test]
fn each_vendor_is_configured_by_its_key() {
    for vendor in Vendor::ALL {
        assert_eq!(program_of(vendor.key()), AgentProgram::Vendor(*vendor));
    }
}

#[test]
fn a_limit_that_a_program_cannot_enforce_is_named() {
    let count = |role: Value| unenforced(&serde_json::from_value(role).unwrap()).len();
    assert_eq!(count(json!({"name": "a", "agent": "claude", "tools": ["file-read", "git"]})), 0);
    assert_eq!(count(json!({"name": "a", "agent": "claude", "tools": ["shell"]})), 1);
    assert_eq!(count(json!({"name": "a", "agent": "codex", "tools": ["file-read", "git"]})), 1);
    assert_eq!(count(json!({"name": "a", "agent": "codex"})), 0);
    assert_eq!(count(json!({"name": "a", "acp": "x", "tools": [], "max_tokens_per_task": "5"})), 2);
}

#[test]
fn codex_keeps_its_own_sandbox_where_that_is_sure_to_work() {
    let invocation = launch(CODEX, &TempDir::new().unwrap(), |assignment| {
        assignment.sandboxed = false;
        assignment.own_sandbox =
            Some(OwnSandbox { writable: vec!["/git/objects".into()], has_network: false });
    });
    assert_eq!(
        invocation.values("-c")[..2],
        ["sandbox_mode=\"workspace-write\"", "sandbox_workspace_write.network_access=false"]
    );
    assert_eq!(
        (invocation.values("--add-dir"), invocation.values("--disable")),
        (vec!["/git/objects"], vec!["apps"])
    );
}

#[test]
fn a_resumed_session_has_the_runs_settings_but_no_option_that_a_terminal_refuses() {
    let folder = TempDir::new().unwrap();
    let mut assignment = assignment(CODEX, &folder);
    assignment.model = Some("big".into());
    assignment.args = ["--color", "never", "--profile", "work", "--ephemeral"].map(String::from).into();
    let line = resumption(&assignment, "s1").unwrap().unwrap().argv.join(" ");
    assert!(line.starts_with("codex resume s1 --no-daemon -c sandbox_mode=\"danger-full-access\""), "{line}");
    assert!(line.contains("/bin/helmroom") && line.ends_with("--model big --profile work"), "{line}");
}
