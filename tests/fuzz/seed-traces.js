// Writes the records of the stored traces, out of their packets, as a first input for the fuzzer.
'use strict';
const fs = require('node:fs');
const path = require('node:path');

const HEADER_SIZE = 48;
const SIZE_FIELD = 32;
const samples = path.join(__dirname, '../traces');

function recordsOf(file) {
  const bytes = fs.readFileSync(file);
  const records = [];
  for (let at = 0, size; at < bytes.length; at += size) {
    size = Number(bytes.readBigUInt64LE(at + SIZE_FIELD)) / 8;
    records.push(bytes.subarray(at + HEADER_SIZE, at + size));
  }
  return records;
}

for (const format of fs.readdirSync(samples)) {
  for (const name of fs.readdirSync(path.join(samples, format))) {
    const files = ['events_0', 'detail_0'].map((file) => path.join(samples, format, name, file));
    fs.writeFileSync(path.join(process.argv[2], `${format}-${name}`), Buffer.concat(files.flatMap(recordsOf)));
    fs.copyFileSync(files[0], path.join(process.argv[2], `${format}-${name}-file`));
  }
}
