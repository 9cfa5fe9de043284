//! Lets only as many tools onto the GPU at once as it has room for.

use std::sync::{Condvar, Mutex, PoisonError};

pub struct Turns {
    places: usize,
    free: Mutex<usize>,
    freed: Condvar,
}

/// Gives its places back when dropped.
pub struct Turn<'a> {
    turns: &'a Turns,
    places: usize,
}

impl Turns {
    pub fn new(places: usize) -> Self {
        Self { places, free: Mutex::new(places), freed: Condvar::new() }
    }

    pub fn are_shared(&self) -> bool {
        self.places > 1
    }

    pub fn beside_others(&self) -> Turn<'_> {
        self.wait_for(1)
    }

    pub fn alone(&self) -> Turn<'_> {
        self.wait_for(self.places)
    }

    fn wait_for(&self, places: usize) -> Turn<'_> {
        let free = self.free.lock().unwrap_or_else(PoisonError::into_inner);
        *self.freed.wait_while(free, |free| *free < places).unwrap_or_else(PoisonError::into_inner) -= places;
        Turn { turns: self, places }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        *self.turns.free.lock().unwrap_or_else(PoisonError::into_inner) += self.places;
        self.turns.freed.notify_all();
    }
}
