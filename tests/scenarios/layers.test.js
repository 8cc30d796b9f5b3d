// The lint on the direction of includes, on a tree made for it.
'use strict';
const assert = require('node:assert/strict');
const path = require('node:path');
const { test } = require('node:test');
const h = require('../support/harness');

const headers = { 'tracepoints/events.h': '', 'shim/os/os.h': '', 'tools/read/source.h': '', 'tools/views/text.h': '' };
const lint = (file, text) => h.run([path.join(h.root, 'scripts/layers')], { cwd: h.scratch({ ...headers, [file]: text }) });

test('a file may include its folder, those below, tracepoints/ and the system', () => {
  const text = '#include <sys/types.h>\n#include "events.h"\n#include "read/source.h"\n#include "views/text.h"\n';
  for (const file of ['tools/views/html/page.c', 'tools/main.c']) assert.equal(lint(file, text).status, 0);
});

test('any other include is named, by file and line', () => {
  for (const [file, header] of [
    ['tools/read/source.c', '"views/text.h"'],
    ['tools/read/source.c', '<views/text.h>'],
    ['tools/read/source.c', '"read/../views/text.h"'],
    ['tools/main.c', '"os/os.h"'],
    ['tools/main.c', '"../shim/os/os.h"'],
    ['tracepoints/events.c', '"os/os.h"'],
    ['tracepoints/events.c', '"read/source.h"'],
  ]) {
    const { status, stderr } = lint(file, `#include "events.h"\n#include ${header}\n`);
    assert.equal(status, 1, `${file} includes ${header}`);
    assert.ok(stderr.startsWith(`${file}:2: ${header.slice(1, -1)} `), stderr);
  }
});

test('a new folder must be given its place', () => {
  const { status, stderr } = lint('tools/other/new.c', '');
  assert.equal(status, 1);
  assert.match(stderr, /tools\/other has no place/);
});
