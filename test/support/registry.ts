/** A real OCI registry on loopback. conda-forge has none, so it comes from the PATH or from Debian's package. */
import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { freePort, must, scratch, start } from './process.js';

async function program() {
  const found = (process.env.PATH ?? '')
    .split(path.delimiter)
    .map((folder) => path.join(folder, 'docker-registry'))
    .find((file) => existsSync(file));
  if (found) return found;
  // Unpacking the package needs no root, and does not start its service.
  const cwd = scratch();
  mkdirSync(path.join(cwd, 'lists/partial'), { recursive: true });
  const own = ['-o', `Dir::State::Lists=${cwd}/lists`, '-o', `Dir::Cache=${cwd}`];
  const options = { cwd, env: process.env };
  await must('apt-get', [...own, 'update'], options);
  await must('apt-get', [...own, 'download', 'docker-registry'], options);
  await must('dpkg-deb', ['--extract', readdirSync(cwd).find((name) => name.endsWith('.deb')), '.'], { cwd });
  return path.join(cwd, 'usr/bin/docker-registry');
}

export async function startRegistry() {
  const address = `127.0.0.1:${await freePort()}`;
  const folder = scratch({ 'config.yml': `version: 0.1\nstorage: {inmemory: {}}\nhttp: {addr: "${address}"}\n` });
  return { address, ...start(await program(), ['serve', path.join(folder, 'config.yml')]) };
}
