//! Without tokens, the service answers its owner alone. The other users here are real ones.

use std::fs;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::support::{Ran, Service, User, assert_has, binary, token};

const ROOT: u32 = 0;
const NOBODY: u32 = 65_534;
const NEIGHBOUR: u32 = 4242;

/// The answer's body, and then its status.
fn curl(user: u32, url: &str, options: &[&str]) -> String {
    let mut curl = Command::new("curl");
    curl.env_clear().uid(user).args(["--silent", "--write-out", "%{http_code}", url]).args(options);
    Ran::from(curl.output().unwrap()).stdout
}

#[track_caller]
fn assert_status(answer: &str, status: u16) {
    assert!(answer.ends_with(&status.to_string()), "{answer}");
}

#[test]
#[ignore = "needs root, to be another user, and curl"]
fn another_user_needs_a_token_at_each_loopback_address() {
    let user = User::with_driver("");
    let service = Service::start(&user);
    let reader = token(&user, "read");
    let bearer = format!("Authorization: Bearer {reader}");
    let hosts = ["127.0.0.1", "[::1]"].into_iter().filter(|host| TcpListener::bind(format!("{host}:0")).is_ok());
    for host in hosts {
        let at = |path: &str| format!("http://{host}:{}{path}", service.port());
        for path in ["/", "/runs", "/api/runs", "/api/probe", "/metrics"] {
            assert_status(&curl(NEIGHBOUR, &at(path), &[]), 401);
        }
        assert_status(&curl(NEIGHBOUR, &at("/api/bench"), &["--data", ""]), 401);
        assert_status(&curl(NEIGHBOUR, &at("/healthz"), &[]), 200);
        assert_status(&curl(NEIGHBOUR, &at("/metrics"), &["--header", &bearer]), 200);
        assert_status(&curl(NEIGHBOUR, &at("/api/probe"), &["--header", &bearer]), 403);
        assert_status(&curl(ROOT, &at("/api/runs"), &[]), 200);
    }
    let at = |path: &str| format!("{}{path}", service.url);
    assert_has(&curl(NEIGHBOUR, &at("/runs"), &["--header", "Accept: text/html"]), "Sign in");
    let form = format!("token={reader}&next=/runs");
    assert_status(&curl(NEIGHBOUR, &at("/sign-in"), &["--data", &form, "--cookie", "", "--location"]), 200);
    assert_eq!(user.driver_log(), []);
}

/// WSL's relay for Windows' callers runs as root.
#[test]
#[ignore = "needs root, to be another user, and curl"]
fn an_ordinary_owner_and_root_need_no_token() {
    let owner = User::with_driver("");
    let program = owner.write("cudoctor", fs::read(binary()).unwrap());
    chown(owner.path(""), Some(NOBODY), None).unwrap();
    fs::set_permissions(owner.path(""), fs::Permissions::from_mode(0o755)).unwrap();
    let mut command = owner.shell_or_program(Path::new(&program));
    let mut process = command.args(["serve", "--listen", "0"]).uid(NOBODY).stdout(Stdio::piped()).spawn().unwrap();
    let line = BufReader::new(process.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let service = Service { url: line.split(' ').nth(4).unwrap().to_owned(), process };

    for (user, status) in [(NOBODY, 200), (ROOT, 200), (NEIGHBOUR, 401)] {
        for options in [&[][..], &["--ipv4", "--interface", "lo"]] {
            assert_status(&curl(user, &format!("{}/api/runs", service.url), options), status);
        }
    }
}

#[test]
#[ignore = "needs root, to be another user, and curl"]
fn whoever_starts_the_service_with_sudo_needs_no_token() {
    let user = User::with_driver("").with("SUDO_USER", "nobody");
    let service = Service::start(&user);
    assert_status(&curl(NOBODY, &format!("{}/api/runs", service.url), &[]), 200);
    assert_status(&curl(NEIGHBOUR, &format!("{}/api/runs", service.url), &[]), 401);
}

/// One network namespace is the distro and another is Windows, whose packets for 127.0.0.1 arrive on an interface.
#[test]
#[ignore = "needs root, to make namespaces, curl and ip"]
fn windows_needs_no_token_where_wsl_mirrors_the_two_machines_loopback() {
    let script = r#"
        ip link set lo up
        exec 7< <(exec unshare --net sh -c 'echo $$; exec sleep 600'); read -r windows <&7
        on_windows() { nsenter --net=/proc/$windows/ns/net "$@"; }
        ip link add "$2" type veth peer name wsl netns $windows
        ip address add 192.0.2.1/24 dev "$2"; ip link set "$2" up
        on_windows ip address add 192.0.2.2/24 dev wsl; on_windows ip link set wsl up
        echo 1 > /proc/sys/net/ipv4/conf/all/route_localnet
        on_windows sh -c 'echo 1 > /proc/sys/net/ipv4/conf/all/route_localnet'
        on_windows ip route add 127.0.0.1/32 via 192.0.2.1
        exec 8< <(exec "$1" serve); read -r _ <&8
        call=(curl --silent --output /dev/null --write-out '%{http_code} ' http://127.0.0.1:7373/api/runs)
        on_windows "${call[@]}"
        setpriv --reuid 4242 "${call[@]}"
        setpriv --reuid 4242 "${call[@]}" --interface lo"#;
    for (interface, statuses) in [("loopback0", "200 401 401 "), ("eth0", "401 401 401 ")] {
        let user = User::with_driver("").with("PATH", "/usr/bin:/bin:/usr/sbin:/sbin");
        let mut command = user.shell_or_program(Path::new("unshare"));
        command.args([
            "--net",
            "--mount",
            "--pid",
            "--fork",
            "--kill-child",
            "--mount-proc",
            "bash",
            "-ec",
            script,
            "-",
        ]);
        let ran = Ran::from(command.arg(binary()).arg(interface).output().unwrap());
        assert_eq!(ran.stdout, statuses, "{ran:?}");
    }
}
