use super::{local_time, printable};
use crate::lab::Token;
use crate::report::wire_name;

pub fn tokens(tokens: &[Token]) -> String {
    let line = |token: &Token| {
        let end = token.expires_at.map_or("no expiry".to_owned(), |time| format!("until {}", local_time(time)));
        format!("{}  {:<5}  {end}  {}\n", token.id, wire_name(token.role), printable(&token.name))
    };
    match tokens {
        [] => "There is no token. `cudoctor token create` makes one.\n".to_owned(),
        _ => tokens.iter().map(line).collect(),
    }
}
