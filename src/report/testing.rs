//! Reports for tests.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::Report;

/// The least that a report has, with `fields` laid over it.
pub fn report_json(fields: Value) -> Value {
    let mut json = json!({"schema": 1, "id": "run", "created_at": "2026-01-01T00:00:00Z", "host": {"id": "h", "name": "box"},
        "tool_version": "0.1.0", "kind": "quick", "verdict": "ok"});
    json.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    json
}

pub fn report(fields: Value) -> Report {
    serde_json::from_value(report_json(fields)).unwrap()
}

/// Trees made of the keys and words that get special treatment.
pub fn any_json() -> impl Strategy<Value = Value> {
    let key = "state|value|name|version|text|PATH|variables|attributes|a";
    let word = "present|absent|unreadable|1\\.[0-3]|(/[ab]:){0,3}|/home/x/|\\PC{0,4}";
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (0..3).prop_map(Value::from),
        word.prop_map(Value::from)
    ];
    leaf.prop_recursive(4, 40, 4, move |inner| {
        let fields = prop::collection::vec((key, inner.clone()), 0..4)
            .prop_map(|fields| Value::Object(fields.into_iter().collect()));
        prop_oneof![prop::collection::vec(inner, 0..4).prop_map(Value::from), fields]
    })
}
