// The man page and the completions say what --help says, in the programs that read them.
'use strict';
const assert = require('node:assert/strict');
const path = require('node:path');
const { test } = require('node:test');
const h = require('../support/harness');

h.needs('bash', 'fish', 'mandoc', 'zsh');

const share = path.join(h.build, 'share');
const verbs = [...h.uvscope(['--help']).stdout.matchAll(/^ {2}(\w+) /gm)].map(([, verb]) => verb);
const optionsOf = (verb) =>
  [...h.uvscope(['help', verb]).stdout.matchAll(/^ {2}(?:-\w,| {3}) (--\S+) (\S*) +(.*)/gm)].map(
    ([, name, value, help]) => ({ name, value, help }),
  );

test('--version is the version of the man page', () => {
  const version = h.uvscope(['--version']).stdout.trim();
  assert.match(version, /^uvscope \d+\.\d+\.\d+$/);
  assert.ok(h.uvscope(['manual']).stdout.includes(`"${version}"`));
});

test('the man page is valid, and has every option of every verb', () => {
  const page = h.run(['mandoc', '-Werror', '-Tascii', '-Owidth=999', `${share}/man/man1/uvscope.1`]);
  assert.deepEqual([page.status, page.stderr], [0, '']);
  const sections = page.stdout.replace(/.[\b]/g, '').split(/^ {3}(?=\w+$)/m);
  for (const verb of verbs) {
    const section = sections.find((text) => text.startsWith(`${verb}\n`)).replace(/\s+/g, ' ');
    assert.ok(optionsOf(verb).length);
    for (const { name, value, help } of optionsOf(verb)) {
      const entry = [name, value, help].filter(Boolean).join(' ');
      assert.ok(section.includes(entry), `${verb} lacks ${entry}`);
    }
  }
});

// Each script prints, for each of its arguments, what the shell offers there and then a line "END".
const bash = `
  source ${share}/bash-completion/completions/uvscope
  for line; do
    read -ra COMP_WORDS <<<"$line"
    [[ $line == *' ' ]] && COMP_WORDS+=('')
    COMP_CWORD=$((\${#COMP_WORDS[@]} - 1))
    _uvscope
    printf '%s\\n' "\${COMPREPLY[@]}" END
  done`;
const fish = `
  source ${share}/fish/vendor_completions.d/uvscope.fish
  for line in $argv; complete -C $line | string replace -r '\\t.*' ''; echo END; end`;
// zsh completes only in its line editor, so this types into one, and watches compadd.
const zshEditor = `
  fpath=(${share}/zsh/site-functions $fpath); autoload compinit; compinit -u -D
  compadd() {
    local -a found
    (( \${@[(I)-[OAD]*]} )) || { builtin compadd -O found "$@"; print -rl -- $found >>offers }
    builtin compadd "$@"
  }
  offer() { zle complete-word; BUFFER=; print END >>offers; print -n FINISHED }
  zle -N offer; bindkey '^T' offer; unsetopt autolist`;
const zsh = `
  zmodload zsh/zpty; zpty editor zsh -f -i; zpty -w editor 'source ./.editor; print $((6 * 7))ready'
  zpty -r editor seen '*42ready*'
  for line; do zpty -wn editor "$line"$'\\C-T'; zpty -r editor seen '*FINISHED*'; done
  cat offers`;

for (const [shell, command] of Object.entries({
  bash: ['bash', '-c', bash, 'bash'],
  fish: ['fish', '--no-config', '-c', fish],
  zsh: ['zsh', '-f', '-c', zsh, 'zsh'],
})) {
  test(`${shell} offers each verb, each option, and the right kind of value`, () => {
    const expected = {
      'uvscope rec': ['record'],
      'uvscope record --detail f': ['full'],
      'uvscope completion z': ['zsh'],
      'uvscope report old': ['old-trace'],
      'uvscope record -o old': ['old-trace'],
      'uvscope check --budget old': ['old-trace', 'old.ini'],
      'uvscope record -q -- fish_ind': ['fish_indent'],
      'uvscope record --stall old': [],
    };
    for (const verb of verbs) expected[`uvscope ${verb} --`] = optionsOf(verb).map(({ name }) => name);
    const cwd = h.scratch({ 'old-trace/metadata': '', 'old.ini': '', '.editor': zshEditor });
    const lines = Object.keys(expected);
    const result = h.run([...command, ...lines, 'uvscope '], { cwd, env: { HOME: cwd, TERM: 'xterm' }, timeout: 30_000 });
    const offers = result.stdout.split('END\n').map((text) => [...new Set(text.match(/[^\s/]+/g))].sort());
    lines.forEach((line, index) => assert.deepEqual(offers[index], expected[line].sort(), line));
    assert.deepEqual(offers[lines.length].filter((word) => word[0] !== '-'), [...verbs].sort());
  });
}

test('an unknown shell is refused, with the known ones', () => {
  const result = h.uvscope(['completion', 'csh']);
  assert.deepEqual([result.status, result.stdout], [2, '']);
  assert.match(result.stderr, /bash, zsh or fish/);
});
