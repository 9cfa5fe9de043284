use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use serde_json::Value;
use ureq::http::{HeaderMap, Request};

use super::{Report, User};

pub struct Service {
    pub process: Child,
    pub url: String,
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Service {
    pub fn start(user: &User) -> Self {
        Self::start_with(user, &["--listen", "127.0.0.1:0"])
    }

    pub fn start_with(user: &User, options: &[&str]) -> Self {
        let mut process = user.command(&[&["serve"], options].concat()).stdout(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(process.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let url = line.split(' ').find(|word| word.starts_with("http")).expect("it prints its URL").to_owned();
        Self { process, url }
    }

    pub fn port(&self) -> &str {
        self.url.rsplit(':').next().unwrap()
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, &[], "")
    }

    pub fn post(&self, path: &str, body: impl AsRef<[u8]>) -> Reply {
        self.send("POST", path, &[("content-type", "application/x-www-form-urlencoded")], body)
    }

    /// As a browser does, it goes on to the answer's own address.
    pub fn submit(&self, path: &str, form: impl AsRef<[u8]>) -> Reply {
        self.get(self.post(path, form).header("location"))
    }

    pub fn send_with_token(&self, method: &str, path: &str, token: &str, body: &str) -> Reply {
        self.send(method, path, &[("authorization", &format!("Bearer {token}"))], body)
    }

    /// `path` may be a whole URL. Redirects are not followed.
    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: impl AsRef<[u8]>) -> Reply {
        let url = if path.starts_with('/') { format!("{}{path}", self.url) } else { path.to_owned() };
        let request = headers
            .iter()
            .fold(Request::builder().method(method).uri(url), |it, (name, value)| it.header(*name, *value));
        let agent =
            ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0).proxy(None).build().new_agent();
        let response = match method {
            "GET" | "DELETE" => agent.run(request.body(()).unwrap()),
            _ => agent.run(request.body(body.as_ref()).unwrap()),
        };
        let (parts, mut body) = response.unwrap().into_parts();
        Reply { status: parts.status.as_u16(), headers: parts.headers, text: body.read_to_string().unwrap() }
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

impl Reply {
    pub fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        Report::parse(&self.text, "").0
    }

    #[track_caller]
    pub fn report(&self) -> Report {
        assert_eq!(self.status, 200, "{}", self.text);
        Report(self.json())
    }

    /// Checks the status and the form of an error, and returns its detail.
    #[track_caller]
    pub fn problem(&self, status: u16) -> String {
        assert_eq!((self.status, self.header("content-type")), (status, "application/problem+json"), "{}", self.text);
        self.json()["detail"].as_str().unwrap().to_owned()
    }
}
