// The rows of the advice table, the programs that go with them, and the manual's page of both.
// `node tests/support/advice.js` writes that page.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');

const root = path.resolve(__dirname, '../..');
const pagePath = path.join(root, 'docs/advice.md');
const folders = { plain: path.join(root, 'examples/advice'), withPackages: path.join(root, 'tests/apps/advice') };
const read = (...parts) => fs.readFileSync(path.join(...parts), 'utf8');

/** Each row that has a remedy: its name, its words, and the folder of its programs, if there is one. */
function rows() {
  const table = read(root, 'tools/summary/advice_table.c');
  const found = [...table.matchAll(/\.name = "([^"]+)",.*?\.advice =((?:\s*"[^"]*")+)(,\s*\.can_move)?/gs)];
  assert.equal(found.length, table.match(/\.advice =/g).length, 'a row has a remedy and no name');
  return found.map(([, name, literals, canMove]) => ({
    name,
    advice: literals.match(/"[^"]*"/g).map(JSON.parse).join('') + (canMove ? ' Or move the work to a Worker.' : ''),
    folder: Object.values(folders).map((folder) => path.join(folder, name)).find(fs.existsSync),
  }));
}

const programOf = ({ folder }, stage) => path.join(folder, fs.readdirSync(folder).find((file) => file.startsWith(`${stage}.`)));

const listing = (label, file, text = read(file)) => `${label}\n\n\`\`\`${path.extname(file).slice(1)}\n${text}\`\`\`\n`;

// The first line of the first program is the section's title.
function section(row) {
  const before = programOf(row, 'before');
  const [, title, code] = /^\/\/ (.*?)\n(.*)/s.exec(read(before));
  const others = fs.readdirSync(row.folder).filter((file) => !/^(before|after)\./.test(file));
  return [
    `## ${title}\n`,
    `> ${row.advice.replaceAll('*', '\\*')}\n`,
    listing('Before:', before, code),
    listing('After:', programOf(row, 'after')),
    ...others.map((file) => listing(`\`${file}\`:`, path.join(row.folder, file))),
  ].join('\n');
}

/** The page as it should be. What comes before its first listing is written by hand. */
function page() {
  const [introduction] = read(pagePath).split('`score.js`:');
  return [introduction + listing('`score.js`:', path.join(folders.plain, 'score.js')), ...rows().map(section)].join('\n');
}

if (require.main === module) fs.writeFileSync(pagePath, page());

module.exports = { folders, page, pagePath, programOf, rows };
