//! Opens the database and brings its format up to date.

use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, Transaction};
use rusqlite_migration::{HookError, M, Migrations};

use super::{masking, what_stands};
use crate::data_dir::DataDir;

pub const FILE: &str = "history.db";
pub const DAMAGED: &str =
    "it is damaged, and has been left as it is. Move it away to start anew, or put a backup in its place";
/// The first migration sets it.
const APPLICATION_ID: u32 = u32::from_be_bytes(*b"cudr");
const CHECKED_WHOLE_UP_TO: u64 = 4 << 20;

/// A released migration never changes. Their count is the format's version.
pub fn migrations() -> Vec<M<'static>> {
    let then = |sql, upgrade: fn(&Connection) -> Result<()>| {
        M::up_with_hook(sql, move |it: &Transaction| upgrade(it).map_err(|error| HookError::Hook(format!("{error:#}"))))
    };
    vec![
        M::up(include_str!("migrations/001_initial.sql")),
        M::up(include_str!("migrations/002_over_time.sql")),
        then(include_str!("migrations/003_no_secrets.sql"), masking::mask_history),
        then(include_str!("migrations/004_what_stands.sql"), what_stands::upgrade),
    ]
}

pub fn open(folder: &DataDir, migrations: &[M]) -> Result<Connection> {
    // Two processes that both find an old format must not both migrate it.
    let turn = folder.file("history.lock")?;
    turn.lock()?;
    // Only creates it, with the right mode and owner. Closing a file that SQLite has open would drop SQLite's locks.
    if !folder.path(FILE).exists() {
        folder.file(FILE)?;
    }
    let mut connection = Connection::open(folder.path(FILE))?;
    connection.busy_timeout(Duration::from_secs(10))?;
    connection.set_prepared_statement_cache_capacity(64);
    // Otherwise SQLite compiles a cached statement anew whenever a bound value could change its plan.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;

    let owner: u32 = connection.pragma_query_value(None, "application_id", |row| row.get(0))?;
    let is_empty = !connection.prepare("SELECT 1 FROM sqlite_schema")?.exists([])?;
    ensure!(
        owner == APPLICATION_ID || is_empty,
        "it is another program's database; move it away, or choose another --data-dir"
    );
    let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    ensure!(
        version as usize <= migrations.len(),
        "it was written by a later cudoctor (format {version}); upgrade this one"
    );
    // In a larger file this would slow every command, so there damage shows when it is met.
    if fs::metadata(folder.path(FILE))?.len() <= CHECKED_WHOLE_UP_TO {
        ensure!(connection.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0))? == "ok", DAMAGED);
    }
    // A write-ahead log needs shared memory, which a network file system only pretends to have.
    connection.pragma_update(
        None,
        "journal_mode",
        if crate::os::is_remote(&folder.path(FILE))? { "DELETE" } else { "WAL" },
    )?;
    // WSL is stopped without warning, and what has been committed must outlast that.
    connection.pragma_update(None, "synchronous", "FULL")?;
    if (1..migrations.len()).contains(&(version as usize)) {
        let name = format!("history-format-{version}.db");
        folder.file(&name)?.set_len(0)?;
        copy(&connection, &folder.path(&name))?;
    }
    // Otherwise a table that is made anew would take the rows that refer to it along.
    connection.pragma_update(None, "foreign_keys", false)?;
    Migrations::from_slice(migrations).to_latest(&mut connection)?;
    masking::sweep(&connection, folder)?;
    connection.pragma_update(None, "foreign_keys", true)?;
    Ok(connection)
}

/// Writes a consistent copy into an empty file, while other processes go on using the database.
pub fn copy(connection: &Connection, to: &Path) -> Result<()> {
    let path = to.to_str().context("the copy's path is not UTF-8")?;
    // SQLite counts this as a write, though it leaves the database alone.
    let only_reads: bool = connection.pragma_query_value(None, "query_only", |row| row.get(0))?;
    connection.pragma_update(None, "query_only", false)?;
    let copied = connection.execute("VACUUM INTO ?", [path]);
    connection.pragma_update(None, "query_only", only_reads)?;
    copied?;
    Ok(File::options().write(true).open(to)?.sync_all()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_statement_is_compiled_once_whatever_is_bound_to_it() {
        let (_folder, store) = crate::store::temporary();
        let connection = open(&store.folder, &migrations()).unwrap();
        let mut query = connection.prepare("SELECT 1 FROM runs LIMIT ?").unwrap();
        (1..4).for_each(|limit| assert!(!query.exists([limit]).unwrap()));
        assert_eq!(query.get_status(rusqlite::StatementStatus::RePrepare), 0);
    }

    #[test]
    fn a_migration_keeps_a_copy_first_and_an_older_version_leaves_the_result_alone() {
        let (_folder, store) = crate::store::temporary();
        open(&store.folder, &migrations())
            .unwrap()
            .execute("INSERT INTO hosts (id, name) VALUES ('h', 'box')", [])
            .unwrap();
        open(&store.folder, &[migrations(), vec![M::up("DELETE FROM hosts")]].concat()).unwrap();

        let kept = Connection::open(store.folder.path(&format!("history-format-{}.db", migrations().len()))).unwrap();
        assert_eq!(kept.query_row("SELECT name FROM hosts", [], |row| row.get::<_, String>(0)).unwrap(), "box");
        assert!(open(&store.folder, &migrations()).unwrap_err().to_string().contains("a later cudoctor"));
    }
}
