/** The cgroup driver in the config files of Docker, containerd and CRI-O. */
import { posix } from 'node:path';
import { parse } from 'smol-toml';
import type { Version } from '../../kube/version.js';
import { asFields, asInteger, asList, asString, asStrings, at } from '../../text/value.js';
import type { Embedded } from './embedded.js';
import { written, type Setting } from './layer.js';
import type { Cursor, Origin, Text } from './origin.js';
import { FolderIndex } from '../../text/folder-index.js';
import { byName, groupBy } from './pairing.js';

export const RUNTIME_NAMES = ['Docker', 'containerd', 'CRI-O'] as const;
export type RuntimeName = (typeof RUNTIME_NAMES)[number];

export interface RuntimeFile {
  readonly role: 'runtime';
  readonly runtime: RuntimeName;
  readonly file: string;
  readonly origin: Origin;
  /** Laid over a main file. */
  readonly dropIn?: boolean;
  /** As written here, or the runtime's default. */
  readonly driver?: Setting;
  /** Other files may override this one. */
  readonly imports?: boolean;
  /** The first release that reads this file. */
  readonly since?: Version;
}

/** From a socket, a runtime type or a Node's status. */
export function runtimeNamed(text: string): RuntimeName | undefined {
  if (text.includes('containerd')) return 'containerd';
  if (/cri-?o/.test(text)) return 'CRI-O';
  return text.includes('docker') ? 'Docker' : undefined;
}

export function readDocker(file: string, options: Cursor): RuntimeFile {
  const driverOf = ({ string }: Cursor): string | undefined =>
    /^\s*native\.cgroupdriver\s*=(.*)/i.exec(string ?? '')?.[1];
  const option = options.items().findLast((each) => driverOf(each) !== undefined);
  return {
    role: 'runtime',
    runtime: 'Docker',
    file,
    origin: options.origin,
    driver: option && written(driverOf(option)?.trim() ?? '', option.origin),
  };
}

/** `overlay` says that the platform lays the text over a config of its own. */
export function readToml(file: string, text: Text, embedded: Embedded, overlay = false): RuntimeFile[] {
  const isCrio = /^[ \t]*\[?crio[.\]]/m.test(text.content);
  const isContainerd =
    overlay ||
    /plugins\.["']io\.containerd\./.test(text.content) ||
    /containerd[^/]{0,50}(?:\/config)?\.toml$/i.test(file);
  if (!(isCrio || isContainerd) || !embedded.admits(text)) return [];
  const origin = text.originAt(() => 1);
  const base = { role: 'runtime', file, origin, dropIn: overlay || posix.dirname(file).endsWith('.d') } as const;
  const runtime = isCrio ? 'CRI-O' : 'containerd';
  let config: unknown;
  try {
    config = parse(text.content);
  } catch {
    // Most likely a template. The runtime is there, with a driver that is not known.
    return [{ ...base, runtime, driver: { text: undefined, origin } }];
  }
  const read = isCrio ? readCrio(config, text) : readContainerd(config, text, base.dropIn);
  return read ? [{ ...base, runtime, ...read }] : [];
}

type DriverFacts = Pick<RuntimeFile, 'driver' | 'imports' | 'since'>;

/** The TOML parser keeps no positions. Prefers the key's first line after a mention of its table. */
function originOf(text: Text, table: string, key: string): Origin {
  return text.originAt(() => {
    const lines = text.content.split('\n').map((line) => line.split('#', 1).join(''));
    const from = lines.findIndex((line) => line.includes(table));
    return lines.findIndex((line, index) => index >= from && line.includes(key)) + 1 || 1;
  });
}

function readCrio(config: unknown, text: Text): DriverFacts {
  const manager = asString(at(config, ['crio', 'runtime', 'cgroup_manager']));
  const origin = originOf(text, 'crio.runtime', 'cgroup_manager');
  return {
    driver: manager === undefined ? { text: 'systemd', origin, suppliedBy: 'CRI-O' } : written(manager, origin),
  };
}

const CRI_PLUGIN = 'io.containerd.grpc.v1.cri';
const RUNTIME_PLUGIN = 'io.containerd.cri.v1.runtime';

function readContainerd(config: unknown, text: Text, dropIn: boolean): DriverFacts | undefined {
  // The config that Docker's packages ship: this containerd serves no kubelet.
  if (asStrings(at(config, ['disabled_plugins'])).some((name) => name === 'cri' || name === CRI_PLUGIN)) return;
  const plugins = asFields(at(config, ['plugins']));
  // A main file without a version is in the version 1 format, where neither plugin name counts.
  const implied = Object.hasOwn(plugins, RUNTIME_PLUGIN) ? 3 : 2;
  const version = asInteger(at(config, ['version'])) ?? (dropIn ? implied : 1);
  const table = ['plugins', version >= 3 ? RUNTIME_PLUGIN : CRI_PLUGIN, 'containerd'];
  const handler = asString(at(config, [...table, 'default_runtime_name'])) ?? 'runc';
  const path = [...table, 'runtimes', handler, 'options', 'SystemdCgroup'];
  const value = at(config, path);
  const origin = originOf(text, `${handler}.options`, 'SystemdCgroup');
  const imports = asList(at(config, ['imports'])).length > 0;

  let driver: Setting | undefined;
  if (version >= 2 && typeof value === 'boolean') driver = { text: value ? 'systemd' : 'cgroupfs', origin };
  else if (version < 2 || value !== undefined || handler !== 'runc' || usesLegacySwitch(plugins)) {
    driver = { text: undefined, origin };
  } else if (!dropIn) driver = { text: 'cgroupfs', origin, suppliedBy: 'containerd' };

  return { driver, imports, since: version >= 3 ? [2, 0] : undefined };
}

/** `systemd_cgroup` works only with the runtime v1 shim of old releases. */
function usesLegacySwitch(plugins: unknown): boolean {
  return at(plugins, [CRI_PLUGIN, 'systemd_cgroup']) === true;
}

/** A runtime's driver after its drop-ins. */
export interface RuntimeConfig {
  readonly runtime: RuntimeName;
  readonly file: string;
  readonly driver?: Setting;
  readonly since?: Version;
}

export type RuntimeConfigs = FolderIndex<RuntimeConfig>;

export function runtimeConfigs(files: readonly RuntimeFile[]): RuntimeConfigs {
  const homeOf = ({ file, dropIn }: RuntimeFile): string => posix.dirname(dropIn ? posix.dirname(file) : file);
  const configs = groupBy(files, (each) => `${each.runtime} ${homeOf(each)}`).flatMap(
    (group): RuntimeConfig | RuntimeConfig[] => {
      const dropIns = byName(group.filter(({ dropIn }) => dropIn));
      const override = dropIns.findLast(({ driver }) => driver && !driver.suppliedBy);
      const mains = group.filter(({ dropIn }) => !dropIn);
      if (mains.length === 0) return override ?? dropIns.slice(0, 1);
      return mains.map((main) => {
        // CRI-O always reads its drop-ins; containerd only those that it imports.
        if (override && (main.imports || main.runtime === 'CRI-O')) return { ...override, since: main.since };
        return main.imports ? { ...main, driver: undefined } : main;
      });
    },
  );
  return new FolderIndex(configs);
}

/** The only runtime that is configured in the folder nearest to a file. */
export function onlyRuntime(file: string, configs: RuntimeConfigs): RuntimeName | undefined {
  // Runtimes keep their files at different depths, so only the shared folders count.
  const names = new Set(configs.around(file).map(({ runtime }) => runtime));
  return names.size === 1 ? [...names][0] : undefined;
}

/** The nearest config of a runtime. Undefined if equally near ones disagree. */
export function configOf(name: RuntimeName, file: string, configs: RuntimeConfigs): RuntimeConfig | undefined {
  const [first, ...others] = configs.nearest(file, ({ runtime }) => runtime === name);
  return others.every(({ driver }) => driver?.text === first?.driver?.text) ? first : undefined;
}
