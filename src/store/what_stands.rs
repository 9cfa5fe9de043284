//! The upgrade to format 4, which gives each run its subject and each host its ledger.

use std::collections::BTreeMap;

use anyhow::Result;
use rusqlite::{Connection, params};
use serde_json::Value;

use super::stored_run::load_json;
use super::{ledgers, reports, rows};
use crate::report::standing::{Card, Check, Ledger};
use crate::report::{SLOWER_THAN_BEFORE, Severity, StandingFinding};

/// By GPU model, then GPU number, then measure.
type Figures = BTreeMap<String, BTreeMap<u32, BTreeMap<String, f64>>>;

const TIDY: &str = "
    UPDATE streaks SET sort = (SELECT sort FROM runs WHERE runs.seq = streaks.seq);
    DELETE FROM sorts WHERE NOT EXISTS (SELECT 1 FROM runs WHERE sort = sorts.id);
    ALTER TABLE hosts DROP COLUMN figures;
    ALTER TABLE hosts DROP COLUMN figure_times;
    ALTER TABLE hosts DROP COLUMN slowdowns;";

pub fn upgrade(connection: &Connection) -> Result<()> {
    let others =
        "SELECT seq FROM runs JOIN sorts ON sorts.id = sort WHERE environment NOT IN ('caller', 'fresh_shell')";
    for (seq,) in rows::<(i64,)>(connection, others, [])? {
        let Some(report) = ledgers::readable_run(connection, seq)? else { continue };
        let sort = reports::sort_of(connection, &report, &load_json(connection, seq)?)?;
        connection.execute("UPDATE runs SET sort = ? WHERE seq = ?", params![sort, seq])?;
    }
    let hosts = "SELECT id, figures, figure_times, slowdowns FROM hosts";
    for (host, figures, times, slowdowns) in rows::<(String, String, String, String)>(connection, hosts, [])? {
        let mut ledger = ledgers::replay(connection, &host)?;
        keep_figures(&mut ledger, &serde_json::from_str(&figures)?, &serde_json::from_str(&times)?);
        keep_slowdowns(&mut ledger, &serde_json::from_str(&slowdowns)?);
        let accepted = rows::<(String,)>(connection, "SELECT cause FROM accepted_warnings WHERE host_id = ?", [&host])?;
        for finding in ledger.findings.iter_mut().filter(|it| matches!(it.clears_with, Check::Measures { .. })) {
            finding.accepted |= finding.severity == Severity::Warning && accepted.contains(&(finding.cause.clone(),));
        }
        ledgers::write(connection, &host, &ledger)?;
    }
    Ok(connection.execute_batch(TIDY)?)
}

/// Those whose runs have been pruned.
fn keep_figures(ledger: &mut Ledger, figures: &Figures, times: &Figures) {
    let knows_no_card = ledger.cards.is_empty();
    for (model, number, values) in
        figures.iter().flat_map(|(model, gpus)| gpus.iter().map(move |it| (model, *it.0, it.1)))
    {
        if knows_no_card {
            ledger.cards.push(Card { id: number.to_string(), number, model: model.clone(), ..Card::default() });
        }
        let Some(card) = ledger.cards.iter_mut().find(|it| it.number == number && it.model == *model) else { continue };
        for (name, value) in values {
            let time = times.get(model).and_then(|gpus| gpus.get(&number)?.get(name));
            card.figures.entry(name.clone()).or_insert((*value, time.map(|second| *second as i64)));
        }
    }
}

/// The old list knows which were accepted, and those whose runs have been pruned. Its keys are as in `GPU 0: copy`.
fn keep_slowdowns(ledger: &mut Ledger, slowdowns: &BTreeMap<String, Value>) {
    let replayed: Vec<_> = ledger.findings.extract_if(.., |finding| finding.cause == SLOWER_THAN_BEFORE).collect();
    for card in &ledger.cards {
        let subject = card.subject();
        let prefix = format!("{}: ", subject.name);
        let own: Vec<_> = slowdowns.iter().filter_map(|(key, it)| Some((key.strip_prefix(&prefix)?, it))).collect();
        let Some((measure, slowdown)) = own.first() else { continue };
        let percent = |slowdown: &Value| slowdown["percent"].as_u64().map(|percent| percent as u32);
        let pending = own.iter().map(|(name, slowdown)| ((*name).to_owned(), percent(slowdown))).collect();
        let second = card.figures.get(*measure).and_then(|(_, second)| *second).unwrap_or_default();
        let known = replayed.iter().find(|finding| finding.subject == subject);
        ledger.findings.push(StandingFinding {
            subject,
            cause: SLOWER_THAN_BEFORE.to_owned(),
            severity: Severity::Warning,
            title: crate::causes::find(SLOWER_THAN_BEFORE).map_or("", |cause| cause.title).to_owned(),
            evidence: known.map(|finding| finding.evidence.clone()).unwrap_or_default(),
            run: slowdown["run"].as_str().unwrap_or_default().to_owned(),
            seen_at: super::moment(second),
            check_again: format!("cudoctor bench {}", Vec::from_iter(own.iter().map(|(name, _)| *name)).join(" ")),
            clears_with: Check::Measures { pending },
            accepted: false,
        });
    }
}
