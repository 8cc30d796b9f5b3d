// Writes the records of the stored traces, out of their packets, as a first input for the fuzzer.
'use strict';
const fs = require('node:fs');
const path = require('node:path');

const HEADER_SIZE = 48;
const CONTENT_FIELD = 32;
const SIZE_FIELD = 36;
const samples = path.join(__dirname, '../traces');

function recordsOf(file) {
  const bytes = fs.readFileSync(file);
  const records = [];
  for (let at = 0, size; at < bytes.length; at += size) {
    size = bytes.readUInt32LE(at + SIZE_FIELD) / 8;
    records.push(bytes.subarray(at + HEADER_SIZE, at + bytes.readUInt32LE(at + CONTENT_FIELD) / 8));
  }
  return records;
}

// A small input mutates far more usefully, so one is made of the first few records of each type.
function firstOfEachType(records) {
  const kept = [];
  const counts = new Map();
  for (let at = 0, size; at < records.length; at += size) {
    const id = records.readUInt16LE(at);
    size = records.readUInt16LE(at + 10);
    counts.set(id, (counts.get(id) ?? 0) + 1);
    if (counts.get(id) <= 4) kept.push(records.subarray(at, at + size));
  }
  return Buffer.concat(kept);
}

for (const format of fs.readdirSync(samples)) {
  for (const name of fs.readdirSync(path.join(samples, format))) {
    const folder = path.join(samples, format, name);
    const files = ['events_0', 'detail_0', 'past_0', 'history_1'].map((file) => path.join(folder, file)).filter(fs.existsSync);
    const records = Buffer.concat(files.flatMap(recordsOf));
    const seed = path.join(process.argv[2], `${format}-${name}`);
    fs.writeFileSync(seed, records);
    fs.writeFileSync(`${seed}-small`, firstOfEachType(records));
    fs.copyFileSync(files[0], `${seed}-file`);
  }
}
