/** Real git repositories in scratch folders. */
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { ROOT, scratch } from './process.js';

const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };
const SETTINGS = ['user.name=test', 'user.email=test@example.com', 'protocol.file.allow=always'];

export const git = (cwd, ...args) =>
  execFileSync('git', [...SETTINGS.flatMap((each) => ['-c', each]), ...args], { cwd, env, stdio: 'pipe' })
    .toString()
    .trim();

/** Writes files into a folder. `null` deletes one. */
export function write(cwd, files) {
  for (const [name, text] of Object.entries<string | null>(files)) {
    const file = path.join(cwd, name);
    mkdirSync(path.dirname(file), { recursive: true });
    if (text === null) rmSync(file);
    else writeFileSync(file, text);
  }
  return cwd;
}

export function commit(cwd, files = {}) {
  git(write(cwd, files), 'add', '--all');
  git(cwd, 'commit', '--quiet', '--allow-empty', '--message', 'test');
  return cwd;
}

/** A repository whose branch `main` has one commit with these files. */
export function repository(files) {
  const cwd = scratch();
  git(cwd, 'init', '--quiet', '--initial-branch=main', '--template=');
  return commit(cwd, files);
}

/** landfall's own working tree as another repository, so that building it disturbs nothing here. */
export function landfallRepository() {
  const cwd = repository({});
  const files = git(ROOT, 'ls-files', '-z', '--cached', '--others', '--exclude-standard').split('\0');
  for (const file of files.filter((each) => each && existsSync(path.join(ROOT, each))))
    cpSync(path.join(ROOT, file), path.join(cwd, file));
  return commit(cwd);
}
