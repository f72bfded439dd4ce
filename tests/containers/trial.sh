#!/usr/bin/env bash
# Takes a task from run to try to merge in a real rootless container, and then stops a running one.
#
#   trial.sh podman|docker PATH_OF_HELMROOM
#
# Start it as root. It works as the user "nobody", in namespaces of its own with only a loopback network,
# and makes its image from this machine's programs. It exits 77 where it cannot run.
# Podman needs the packages podman, runc, catatonit and uidmap; Docker needs docker.io, rootlesskit and uidmap.
set -euo pipefail
engine=$1
export PATH=/usr/bin:/bin:/usr/sbin:/sbin

skip() { echo "skipped: $*"; exit 77; }
fail() { echo "FAIL: $*" >&2; exit 1; }

case ${3-} in
'')
  [ "$(id -u)" = 0 ] || skip "this trial needs root"
  for program in "$engine" newuidmap ip python3; do command -v "$program" >/dev/null || skip "$program is missing"; done
  unshare --net --mount --pid --fork true || skip "this machine allows no namespaces"
  scratch=$(mktemp -d /tmp/helmroom-container-XXXXXX)
  trap 'rm -rf "$scratch"' EXIT
  mkdir "$scratch/bin"
  cp "$2" "$scratch/bin/helmroom"
  cp "$0" "$scratch/trial.sh"
  chown -R nobody: "$scratch"
  cd "$scratch"
  # Leaving the PID namespace ends the engine's daemons.
  unshare --net --mount --pid --fork --kill-child --mount-proc bash trial.sh "$engine" - isolated
  exit
  ;;
isolated)
  ip link set lo up
  mount -t tmpfs tmpfs /run
  echo nobody:100000:65536 >ids
  mount --bind ids /etc/subuid
  mount --bind ids /etc/subgid
  # This shell stays, as the namespace's first process, to collect orphans.
  setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups env -i bash trial.sh "$engine" - unprivileged
  exit
  ;;
esac

scratch=$PWD
export PATH=$scratch/bin:$PATH HOME=$scratch/home USER=nobody XDG_RUNTIME_DIR=$scratch/run LANG=C.UTF-8
mkdir -p "$HOME/.config/containers" run

wait_until() {
  for _ in $(seq 600); do "$@" >/dev/null 2>&1 && return; sleep 0.1; done
  return 1
}

start_podman() {
  printf '[engine]\nruntime = "runc"\ncgroup_manager = "cgroupfs"\nevents_logger = "file"\n' \
    >"$HOME/.config/containers/containers.conf"
  # The default network of a rootless container needs a device that not every machine has.
  printf '[containers]\nnetns = "none"\n' >>"$HOME/.config/containers/containers.conf"
  printf '[storage]\ndriver = "overlay"\n' >"$HOME/.config/containers/storage.conf"
}

start_docker() {
  export DOCKER_HOST=unix://$XDG_RUNTIME_DIR/docker.sock
  rootlesskit --state-dir "$XDG_RUNTIME_DIR/kit" --copy-up=/run dockerd -H "$DOCKER_HOST" --data-root "$scratch/data" \
    --storage-driver overlay2 --bridge none --iptables=false --ip-forward=false >dockerd.log 2>&1 &
  wait_until docker info || skip "Docker does not start here: $(tail -3 dockerd.log)"
}

make_image() {
  local programs libraries
  programs=$(type -P sh git cat sleep mkdir curl flock setsid)
  libraries=$(ldd $programs "$scratch/bin/helmroom" | grep -o '/[^ ]*\.so[^ ]*' | sort -u)
  mkdir -p image/bin image/etc
  cp $programs image/bin
  cp --parents $libraries image
  {
    tar -C image --owner=0 --group=0 -c . | "$engine" import - localhost/trial:1 &&
      "$engine" run --rm --network=none localhost/trial:1 /bin/sh -c :
  } >image.log 2>&1 || skip "$engine runs no container here: $(tail -1 image.log)"
}

# The proxy answers every request itself, with the name that was asked for.
start_proxy() {
  python3 -c '
import http.server
class Proxy(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.headers["Proxy-Authorization"] == "Basic YW5uOndvcmQ5OQ==" else 407)
        self.end_headers()
        self.wfile.write(self.path.encode())
http.server.ThreadingHTTPServer(("127.0.0.1", 3128), Proxy).serve_forever()' 2>/dev/null &
  wait_until curl http://127.0.0.1:3128/ || fail "the proxy did not start"
  echo private >"$HOME/ca.pem"
  export http_proxy=http://ann:word99@127.0.0.1:3128 NODE_EXTRA_CA_CERTS=$HOME/ca.pem GITHUB_TOKEN=withheld
}

# make_project NETWORK creates a repository with two tasks, and enters it.
make_project() {
  cd "$(mktemp -d "$scratch/书店 shop-XXX")"
  git init -qb main
  printf '# Tasks\n\n### T1 Greet\n- Owner: dev\n- Status: ready\n' >TASKS.md
  cat >helmroom.yaml <<YAML
sandbox: {engine: $engine, image: "localhost/trial:1", network: $1}
check: test -s src/hello
preview: helmroom serve src
recovery: {max_retries: 0}
roles: [{name: dev, owns: [src/], command: [sh, agent.sh]}]
YAML
  cat >agent.sh <<'SH'
set -e
cat >/dev/null
if [ "$HELMROOM_TASK" = T2 ]; then
  trap '' TERM HUP INT
  echo half >src/half
  exec flock src/alive sh -c 'setsid sleep 600 & echo >src/started; sleep 600'
fi
[ -z "$GITHUB_TOKEN" ]
[ ! -e ~/.config/containers ]
[ ! -e ~/.local/state/helmroom/keys ]
[ ! -e "${PWD%.worktrees/*}/.git/config" ]
[ "$(cat ~/.config/go/env)" = GOPROXY=https://mirror.test ]
(echo >>helmroom.yaml) 2>/dev/null && exit 1
mkdir -p src ~/.config/tool
curl -sSf http://model.test/page >src/hello
cat "$NODE_EXTRA_CA_CERTS" >>src/hello
git add src
git commit -qm 'Greet the reader'
helmroom submit T1 -m 'It greets.'
SH
  git add .
  git commit -qm Start
}

# start_trying leaves the preview running, and its process ID in $trying.
start_trying() {
  local address
  : >"$scratch/tried"
  helmroom --as pm try T1 >"$scratch/tried" &
  trying=$!
  wait_until grep http:// "$scratch/tried" || fail "the preview did not answer"
  address=$(grep -o 'http://.*' "$scratch/tried")
  [ "$(curl -sSf --noproxy localhost "$address/hello")" = http://model.test/pageprivate ] || fail "the preview lacks the work"
}

run_to_merge() {
  helmroom id >/dev/null
  [ -d ~/.local/state/helmroom/keys ] || fail "the clone has no key to hide"
  helmroom --as pm run --until-idle
  start_trying
  helmroom --as pm approve T1 || fail "T1 was not submitted: $(helmroom runs; cat .git/helmroom/runs/*/*.jsonl)"
  wait "$trying" || fail "the approval did not end the preview"
  helmroom --as pm merge T1
  [ "$(git show main:src/hello)" = http://model.test/pageprivate ] || fail "the work is not on main"
  [ -z "$(find . "$PWD.worktrees" ! -user nobody)" ] || fail "some files are not the user's"
}

stop_a_run() {
  local worktree=$PWD.worktrees/T2 supervisor left
  printf '\n### T2 Wait\n- Owner: dev\n- Status: ready\n' >>TASKS.md
  git commit -qam 'Add a task'
  helmroom --as pm run --until-idle &
  supervisor=$!
  wait_until test -e "$worktree/src/started" || fail "the agent did not start"
  [ -n "$("$engine" ps --quiet)" ] || fail "no container runs"
  helmroom stop
  flock --nonblock "$worktree/src/alive" true || fail "a process outlived the stop"
  left=$("$engine" ps --all --format '{{.Names}} {{.Status}}')
  [ -z "$left" ] || fail "a container outlived the stop: $left"
  wait "$supervisor" || true
  [ "$(cat "$worktree/src/half")" = half ] || fail "the uncommitted file is gone"
}

"start_$engine"
make_image
start_proxy
mkdir "$HOME/.config/go"
echo GOPROXY=https://ann:token@mirror.test >"$HOME/.config/go/env"
git config --global user.name Trial
git config --global user.email trial@example.invalid
for network in on '[model.test]'; do
  make_project "$network"
  run_to_merge
  stop_a_run
done
echo "ok: $("$engine" --version)"
