//! The facts on which hosts differ, with hosts that are alike in one column.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::report::profile::WSL_NAME;
use crate::store::HostState;

const MOST_COLUMNS: usize = 8;
const KEPT_FOR_WORKING_HOSTS: usize = 3;

pub struct Grid<'a> {
    pub columns: Vec<Vec<&'a HostState>>,
    pub rows: Vec<Row<'a>>,
    pub hosts_left_out: usize,
}

pub struct Row<'a> {
    pub label: &'a str,
    pub cells: Vec<Cell<'a>>,
}

pub struct Cell<'a> {
    pub text: &'a str,
    /// A broken host has it, and no working one does.
    pub is_suspect: bool,
}

pub fn grid<'a>(hosts: impl Iterator<Item = &'a HostState>) -> Grid<'a> {
    let compared = |host: &'a HostState| host.facts.iter().filter(|(label, _)| *label != WSL_NAME);
    let mut alike = BTreeMap::<_, Vec<_>>::new();
    for host in hosts.filter(|host| host.latest.is_some()) {
        alike.entry((host.verdict.as_str(), host.likeness)).or_default().push(host);
    }
    let mut kinds: Vec<_> = alike.into_values().collect();
    kinds.sort_by_key(|kind| (kind[0].verdict != "broken", Reverse(kind.len()), kind[0].title()));
    let (working, others): (Vec<_>, Vec<_>) = kinds.iter().partition(|kind| kind[0].works());
    let others = others.into_iter().take(MOST_COLUMNS - working.len().min(KEPT_FOR_WORKING_HOSTS));
    let columns: Vec<_> = others.chain(working.iter().copied()).take(MOST_COLUMNS).cloned().collect();

    let row = |label: &'a str| {
        let cell = |kind: &Vec<&'a HostState>| {
            let text = kind[0].fact(label);
            let is_unseen = !working.is_empty() && working.iter().all(|other| other[0].fact(label) != text);
            Cell { text, is_suspect: kind[0].verdict == "broken" && is_unseen }
        };
        Row { label, cells: columns.iter().map(cell).collect() }
    };
    let labels: BTreeSet<_> =
        columns.iter().flat_map(|kind| compared(kind[0])).map(|(label, _)| label.as_str()).collect();
    let mut rows: Vec<_> = labels.into_iter().map(row).collect();
    rows.retain(|row| row.cells.iter().any(|cell| cell.text != row.cells[0].text));
    rows.sort_by_key(|row| !row.cells.iter().any(|cell| cell.is_suspect));
    let count = |kinds: &[Vec<_>]| kinds.iter().map(Vec::len).sum::<usize>();
    Grid { hosts_left_out: count(&kinds) - count(&columns), columns, rows }
}

#[cfg(test)]
mod tests {
    use super::super::host;
    use super::*;

    #[test]
    fn like_hosts_share_a_column_and_what_only_the_broken_have_comes_first() {
        let hosts = [
            host("a", "ok", &[("Driver", "580"), ("GPU", "A"), (WSL_NAME, "one")]),
            host("b", "ok", &[("Driver", "580"), ("GPU", "A"), (WSL_NAME, "two")]),
            host("c", "ok", &[("Driver", "570"), ("GPU", "A")]),
            host("d", "broken", &[("Driver", "570"), ("GPU", "A"), ("LD_PRELOAD", "x")]),
        ];
        let grid = grid(hosts.iter());
        assert_eq!(
            grid.columns.iter().map(|kind| (kind[0].title(), kind.len())).collect::<Vec<_>>(),
            [("d", 1), ("a", 2), ("c", 1)]
        );
        let rows: Vec<_> = grid.rows.iter().map(|row| (row.label, row.cells[0].is_suspect)).collect();
        assert_eq!(rows, [("LD_PRELOAD", true), ("Driver", false)]);
    }

    #[test]
    fn many_kinds_of_broken_host_leave_room_for_a_working_one() {
        let mut hosts: Vec<_> = (0..20).map(|it| host("x", "broken", &[("Driver", &it.to_string())])).collect();
        hosts.push(host("good", "ok", &[]));
        let grid = grid(hosts.iter());
        assert_eq!((grid.columns[MOST_COLUMNS - 1][0].title(), grid.hosts_left_out), ("good", 13));
    }
}
