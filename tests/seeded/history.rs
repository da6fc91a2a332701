//! What the clients were told.

use std::sync::{Arc, Mutex, MutexGuard};

use kafka_sansio::{Acks, TopicPartition};

#[derive(Default)]
pub struct History {
    /// A record's value starts with its index here.
    pub sent: Vec<Sent>,
    /// For each consumer, in order.
    pub read: Vec<Vec<(TopicPartition, Reading)>>,
}

#[derive(Clone, Default)]
pub struct SharedHistory(Arc<Mutex<History>>);

impl SharedHistory {
    pub fn lock(&self) -> MutexGuard<'_, History> {
        self.0.lock().unwrap()
    }
}

#[derive(Debug)]
pub struct Sent {
    pub producer: usize,
    pub acks: Acks,
    pub fate: Fate,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    /// It has no result, as when its client has crashed.
    Open,
    /// With its partition and offset, if they were stated.
    Stored(Option<(i32, i64)>),
    NotStored,
    Unknown,
}

#[derive(Debug)]
pub enum Reading {
    Record {
        offset: i64,
        id: usize,
    },
    /// The consumer was moved: to this offset, or to the beginning.
    Seek(Option<i64>),
}

pub fn value(id: usize, size: usize) -> String {
    let digits = id.to_string();
    digits.clone() + &" ".repeat(size.saturating_sub(digits.len()) + 1)
}

pub fn id_of(value: Option<&[u8]>) -> usize {
    let digits = value.unwrap().iter().take_while(|byte| byte.is_ascii_digit());
    digits.fold(0, |id, digit| id * 10 + usize::from(digit - b'0'))
}
