// inlined ROUNDS: spends its time in iterators and closures, nearly all of which the compiler inlines.
use std::collections::HashMap;

#[inline(always)]
fn mix(state: u32) -> u32 {
    state.wrapping_mul(1664525).wrapping_add(1013904223)
}

fn run_round(seed: u32) -> u32 {
    let mut values: Vec<u32> = (0..500).map(|index| mix(seed ^ index) >> 8).collect();
    let mut counts = HashMap::new();

    values.sort_by_key(|value| value % 977);
    for value in &values {
        *counts.entry(value % 101).or_insert(0u32) += 1;
    }
    values.iter().filter(|value| *value % 3 != 0).fold(counts.len() as u32, |sum, value| sum ^ mix(*value))
}

fn main() {
    let rounds: u32 = std::env::args().nth(1).unwrap().parse().unwrap();

    println!("{}", (0..rounds).fold(1, |seed, round| run_round(seed ^ round)));
}
