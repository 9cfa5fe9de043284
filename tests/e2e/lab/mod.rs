//! A real viewer with real agents.

mod access;
mod agents;
mod delivery;
mod identity;
mod monitoring;
mod overview;

use serde_json::{Value, json};

use crate::support::Viewer;

/// An agent made of plain requests, for what a real one never sends.
struct Scripted<'a> {
    viewer: &'a Viewer,
    token: String,
}

impl<'a> Scripted<'a> {
    fn join(viewer: &'a Viewer, id: &str) -> Self {
        let token = format!("{id:x<40}");
        let joining = json!({"protocol": 2, "host": {"id": id, "name": id}, "token": token, "later_field": true});
        let enrolment = crate::support::token(&viewer.user, "enrol");
        assert_eq!(
            viewer.service.send_with_token("POST", "/api/agent/join", &enrolment, &joining.to_string()).status,
            200
        );
        Self { viewer, token }
    }

    fn call(&self, route: &str, message: &Value) -> crate::support::Reply {
        self.viewer.service.send_with_token("POST", &format!("/api/agent/{route}"), &self.token, &message.to_string())
    }

    fn check_in(&self, fields: Value) -> crate::support::Reply {
        let usual = json!({"protocol": 2, "name": "box", "agent_version": "9.9", "turn": 1, "nonce": "n".repeat(40),
            "wait_seconds": 0, "silent_after_seconds": 600});
        self.call("check-in", &overlaid(usual, fields))
    }

    fn upload(&self, fields: Value) -> crate::support::Reply {
        let usual = json!({"schema": 1, "id": "run", "created_at": "2026-01-01T00:00:00Z", "host": {"id": "h", "name": "box"},
            "tool_version": "9.9", "kind": "quick", "verdict": "ok"});
        self.call("runs", &overlaid(usual, fields))
    }
}

fn overlaid(mut object: Value, fields: Value) -> Value {
    object.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    object
}
