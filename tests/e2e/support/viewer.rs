//! A lab's viewer, and the agents that join it.

use std::fs::{self, File};
use std::process::Child;
use std::sync::atomic::{AtomicU8, Ordering};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::Value;

use super::service::Reply;
use super::{Service, User, eventually};

pub struct Viewer {
    pub user: User,
    pub service: Service,
    pub admin: String,
}

pub struct Agent(pub Child);

impl Viewer {
    /// It has no GPU.
    pub fn start() -> Self {
        Self::of(User::with_driver("").loading("no-gpu"))
    }

    /// It gets a loopback address of its own, so that no other test takes its port during a restart.
    pub fn of(user: User) -> Self {
        static LAST_ADDRESS: AtomicU8 = AtomicU8::new(1);
        let address = format!("127.73.0.{}:0", LAST_ADDRESS.fetch_add(1, Ordering::Relaxed));
        Self {
            admin: token(&user, "admin"),
            service: Service::start_with(&user, &["--require-auth", "--listen", &address]),
            user,
        }
    }

    pub fn kill(&mut self) {
        self.service.process.kill().unwrap();
        self.service.process.wait().unwrap();
    }

    pub fn start_again(&mut self) {
        let address = self.service.url.trim_start_matches("http://").to_owned();
        self.service = Service::start_with(&self.user, &["--require-auth", "--listen", &address]);
    }

    pub fn send(&self, method: &str, path: &str, body: &str) -> Reply {
        self.service.send_with_token(method, path, &self.admin, body)
    }

    pub fn list(&self, path: &str, field: &str) -> Vec<Value> {
        self.send("GET", path, "").json()[field].as_array().unwrap().clone()
    }

    pub fn hosts(&self) -> Vec<Value> {
        self.list("/api/hosts", "hosts")
    }

    /// Waits for the host whose latest run has this cause, and returns its id.
    pub fn host_with(&self, cause: Option<&str>) -> String {
        let fits = |host: &Value| host["latest"].is_object() && host["latest"]["cause"].as_str() == cause;
        eventually(|| self.hosts().into_iter().find(fits))["id"].as_str().unwrap().to_owned()
    }

    /// Asks, and waits for each request to end.
    pub fn ask(&self, path: &str) -> Vec<Value> {
        let reply = self.send("POST", path, "");
        assert_eq!(reply.status, 202, "{}", reply.text);
        reply.json()["requests"].as_array().unwrap().iter().map(|request| self.ended(request)).collect()
    }

    pub fn ended(&self, request: &Value) -> Value {
        let path = format!("/api/requests/{}", request["id"].as_str().unwrap());
        eventually(|| {
            Some(self.send("GET", &path, "").json()).filter(|it| it["state"] != "waiting" && it["state"] != "running")
        })
    }

    /// The arguments of a host that has joined, or will with the `more`.
    pub fn agent<'a>(&'a self, more: &[&'a str]) -> Vec<&'a str> {
        [&["agent", "--viewer", &self.service.url, "--own-environment"], more].concat()
    }

    /// Pastes the line that the viewer shows.
    pub fn join(&self, host: &User) -> Agent {
        let invitation = self.send("POST", "/api/invitations", "").json();
        let words: Vec<_> =
            invitation["command"].as_str().unwrap().split(' ').skip(1).chain(["--own-environment"]).collect();
        Agent::start(host, &words)
    }

    #[track_caller]
    pub fn report_once(&self, host: &User) -> String {
        let ran = host.run(&self.agent(&["--once", "--token", &token(&self.user, "enrol")]));
        assert_eq!(ran.status, Some(0), "{ran:?}");
        ran.stderr
    }
}

impl Agent {
    pub fn start(host: &User, arguments: &[&str]) -> Self {
        Self(host.command(arguments).stderr(File::create(host.path("agent.log")).unwrap()).spawn().unwrap())
    }

    pub fn log(host: &User) -> String {
        fs::read_to_string(host.path("agent.log")).unwrap()
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// An authority's certificate, one that it has signed for localhost, and the key of that.
pub fn certificates() -> [String; 3] {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "the lab");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let certificate = CertificateParams::new(["localhost".to_owned()]).unwrap().signed_by(&key, &authority).unwrap();
    [authority.pem(), certificate.pem(), key.serialize_pem()]
}

pub fn token(user: &User, role: &str) -> String {
    user.run(&["token", "create", "--role", role]).stdout.trim().to_owned()
}
