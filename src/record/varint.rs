//! The zigzag varints and length-prefixed fields that records are made of.
//!
//! Writers take the room that is left and move it on; the caller has measured it with the sizes here.

#[inline(always)]
fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

#[inline(always)]
pub fn size(value: i64) -> usize {
    // Multiplying by 37 / 256 divides by 7, for every bit count up to 64.
    (((zigzag(value) | 1).ilog2() as usize * 37) >> 8) + 1
}

#[inline(always)]
pub fn field_size(field: Option<&[u8]>) -> usize {
    field.map_or(1, |bytes| size(bytes.len() as i64) + bytes.len())
}

#[inline(always)]
pub fn put_bytes(out: &mut &mut [u8], bytes: &[u8]) {
    let (head, rest) = std::mem::take(out).split_at_mut(bytes.len());
    head.copy_from_slice(bytes);
    *out = rest;
}

#[inline(always)]
pub fn put(out: &mut &mut [u8], value: i64) {
    let mut bits = zigzag(value);
    while bits >= 0x80 {
        put_bytes(out, &[bits as u8 | 0x80]);
        bits >>= 7;
    }
    put_bytes(out, &[bits as u8]);
}

#[inline(always)]
pub fn put_field(out: &mut &mut [u8], field: Option<&[u8]>) {
    match field {
        Some(bytes) => {
            put(out, bytes.len() as i64);
            put_bytes(out, bytes);
        }
        None => put(out, -1),
    }
}

/// A varint's bits, still in zigzag form.
#[inline(always)]
fn bits(input: &mut &[u8]) -> Option<u64> {
    match **input {
        [low, ref rest @ ..] if low < 0x80 => {
            *input = rest;
            Some(u64::from(low))
        }
        [low, high, ref rest @ ..] if high < 0x80 => {
            *input = rest;
            Some(u64::from(low & 0x7f) | u64::from(high) << 7)
        }
        _ => {
            let (bits, length) = long_bits(input)?;
            *input = input.get(length..)?;
            Some(bits)
        }
    }
}

fn long_bits(input: &[u8]) -> Option<(u64, usize)> {
    let mut bits = 0;
    for (index, byte) in input.iter().take(10).enumerate() {
        bits |= u64::from(byte & 0x7f) << (7 * index);
        if *byte < 0x80 {
            return Some((bits, index + 1));
        }
    }
    None
}

#[inline(always)]
pub fn get(input: &mut &[u8]) -> Option<i64> {
    bits(input).map(|bits| (bits >> 1) as i64 ^ -((bits & 1) as i64))
}

/// A field, which is `Some(None)` if it is null, and `None` if the input does not hold it.
#[inline(always)]
pub fn get_field<'a>(input: &mut &'a [u8]) -> Option<Option<&'a [u8]>> {
    let bits = bits(input)?;
    if bits & 1 == 1 {
        return Some(None);
    }
    input.split_off(..usize::try_from(bits >> 1).ok()?).map(Some)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_width_has_the_size_that_was_measured_and_reads_back() {
        for value in (0..64).flat_map(|bit| [1_i64 << bit, (1_i64 << bit).wrapping_sub(1), -1 << bit]) {
            let mut bytes = vec![0; size(value)];
            let mut room = &mut bytes[..];
            put(&mut room, value);
            assert!(room.is_empty(), "{value}");
            assert_eq!(get(&mut &bytes[..]), Some(value));
            assert_eq!(get(&mut &bytes[..bytes.len() - 1]), None);
        }
    }
}
