'use strict';
const js = require('@eslint/js');
const globals = require('globals');

module.exports = [
  { ignores: ['build/', '**/vendor/', 'tests/symbols/fixtures/', 'tests/apps/**/dist/', 'tests/apps/**/.next/'] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: { 'no-empty': ['error', { allowEmptyCatch: true }], eqeqeq: 'error', 'no-var': 'error' },
  },
  { files: ['**/*.js', '**/*.cjs'], languageOptions: { sourceType: 'commonjs' } },
  {
    files: ['tools/views/html/**/*.js'],
    languageOptions: { sourceType: 'module', globals: globals.browser },
  },
];
