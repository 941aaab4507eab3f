/** Finds the real programs that tests run, installing them from conda-forge or Debian if need be. A missing one is a failure. */
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';

/** Set KUBERNETES_VERSION to test another minor version; the programs on the PATH are then passed over. */
const wanted = process.env.KUBERNETES_VERSION;
const version = wanted ?? '1.34';

const KUBERNETES = [`kubernetes-server=${version}`, `kubernetes-client=${version}`];
const PACKAGES = {
  'kube-apiserver': KUBERNETES,
  'kube-scheduler': KUBERNETES,
  'kube-controller-manager': KUBERNETES,
  kubectl: KUBERNETES,
  etcd: ['etcd'],
  helm: ['kubernetes-helm'],
  opa: ['opa'],
  conftest: ['conftest'],
  prometheus: ['prometheus'],
  promtool: ['prometheus'],
  actionlint: ['actionlint', 'shellcheck'],
  shellcheck: ['actionlint', 'shellcheck'],
  'pre-commit': ['pre-commit'],
};

function fromCondaForge(packages: string[], prefix: string) {
  const args = ['create', '--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
  execFileSync('micromamba', [...args, ...packages], { stdio: ['ignore', 2, 2] });
}

/** Unpacks the package and installs nothing, so it needs no root and starts no service. */
function fromDebian([name]: string[], prefix: string) {
  const work = path.join(prefix, 'apt');
  mkdirSync(path.join(work, 'partial'), { recursive: true });
  const call = (program, ...args) => execFileSync(program, args, { cwd: work, stdio: ['ignore', 2, 2] });
  const apt = (...args) => call('apt-get', '-qq', `-oDir::State::Lists=${work}`, `-oDir::Cache=${work}`, ...args);
  apt('update');
  apt('download', name);
  call(
    'dpkg-deb',
    '--extract',
    readdirSync(work).find((file) => file.endsWith('.deb')),
    prefix,
  );
  rmSync(work, { recursive: true });
  symlinkSync('usr/bin', path.join(prefix, 'bin'));
}

function install(packages: string[], isDebian: boolean) {
  const cache = path.join(process.env.XDG_CACHE_HOME ?? path.join(homedir(), '.cache'), 'landfall');
  const prefix = path.join(cache, (isDebian ? 'debian-' : '') + packages[0].replace('=', '-'));
  if (existsSync(prefix)) return prefix;
  mkdirSync(cache, { recursive: true });
  // The link appears only once the install is whole, so an interrupted or concurrent one does no harm.
  const own = `${prefix}.${process.pid}`;
  console.error(`installing ${packages.join(' ')} into ${prefix}`);
  try {
    (isDebian ? fromDebian : fromCondaForge)(packages, own);
  } catch (cause) {
    rmSync(own, { recursive: true, force: true });
    throw new Error(
      `cannot install ${packages.join(' ')}: it takes ${isDebian ? 'apt' : 'micromamba'}, or put the programs on the PATH`,
      {
        cause,
      },
    );
  }
  symlinkSync(own, `${own}.link`);
  renameSync(`${own}.link`, prefix);
  return prefix;
}

export function tool(name: keyof typeof PACKAGES) {
  const isPinned = wanted !== undefined && PACKAGES[name] === KUBERNETES;
  const folders = isPinned ? [] : [process.env.KUBEBUILDER_ASSETS, ...(process.env.PATH ?? '').split(path.delimiter)];
  // A kubectl from elsewhere may be too far from the API server's version.
  if (name === 'kubectl') folders.unshift(path.dirname(tool('kube-apiserver')));
  const found = folders
    .filter(Boolean)
    .map((folder) => path.join(folder, name))
    .find((file) => existsSync(file));
  // conda-forge's prometheus comes without promtool.
  return found ?? path.join(install(PACKAGES[name], name === 'promtool'), 'bin', name);
}
