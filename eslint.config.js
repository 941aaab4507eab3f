import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import tseslint from 'typescript-eslint';

/** Imports run one way: a layer may import only from those listed before it. */
const pure = ['text', 'kube', 'state', 'scheduling', 'subjects', 'engine', 'policies'];
const layers = [...pure, 'io', 'settings', 'sources', 'report', 'live', 'webhook', 'cli'];

const io = {
  regex: '^(node:(?!(crypto|zlib|path)$)|fastify|pino|prom-client|selfsigned|@kubernetes/)',
  message: 'Policies and the models under them do no I/O.',
};

const oneWay = layers.slice(0, -1).map((layer, index) => {
  const upwards = {
    regex: `^(\\.\\./)+(src/)?(${layers.slice(index + 1).join('|')})/`,
    message: `Imports run one way: ${layers.toReversed().join(' > ')}.`,
  };
  const isPure = pure.includes(layer);
  return {
    files: [layer === 'policies' ? 'policies/**' : `src/${layer}/**`],
    rules: {
      'no-restricted-imports': ['error', { patterns: isPure ? [upwards, io] : [upwards] }],
      'no-restricted-globals': ['error', ...(isPure ? ['process', 'console', 'fetch', 'setTimeout'] : [])],
      'no-restricted-properties': ['error', ...(isPure ? [{ object: 'Date', property: 'now' }] : [])],
    },
  };
});

export default defineConfig(
  { ignores: ['dist', '.tap', '.landfall'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ['src/**/*.ts', 'policies/**/*.ts'],
    extends: [tseslint.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      '@typescript-eslint/no-confusing-void-expression': [
        'error',
        { ignoreArrowShorthand: true, ignoreVoidReturningFunctions: true },
      ],
    },
  },
  { files: ['test/**/*.ts'], extends: [tseslint.configs.recommended] },
  oneWay,
);
