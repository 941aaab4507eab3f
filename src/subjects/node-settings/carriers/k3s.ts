/** `config.yaml` and `config.yaml.d/` of k3s and RKE2. */
import type { Fields } from '../../../text/value.js';
import { flag, type Flag } from '../formats/flags.js';
import type { Origin } from '../origin.js';
import { byName, groupBy } from '../pairing.js';
import type { Launcher } from '../service.js';
import type { Carrier } from './carrier.js';

export interface K3sFile {
  readonly role: 'k3s';
  readonly file: string;
  readonly origin: Origin;
  readonly flags: readonly Flag[];
  /** `kubelet-arg+` adds to the files before it, where `kubelet-arg` replaces them. */
  readonly appends: boolean;
}

const KEYS = ['kubelet-arg', 'kubelet-arg+'];

export function isK3sConfig(value: Fields): boolean {
  return KEYS.some((key) => key in value);
}

export const k3s: Carrier = {
  parts: (document) =>
    KEYS.filter((key) => document.at(key).value !== undefined).map((key) => {
      const args = document.at(key);
      const flags = args.oneOrMore().flatMap(({ string = '', origin }) => {
        const [name = '', ...value] = string.split('=');
        return flag(name, value.length > 0 ? value.join('=') : 'true', origin);
      });
      return { role: 'k3s', file: document.file, origin: args.origin, flags, appends: key.endsWith('+') };
    }),
};

export function k3sLaunchers(files: readonly K3sFile[]): Launcher[] {
  const mainOf = ({ file }: K3sFile): string => file.replace(/\.d\/[^/]+$/, '');
  return groupBy(files, mainOf).flatMap((group) => {
    const isMain = (each: K3sFile): boolean => each.file === mainOf(each);
    const ordered = [...group.filter(isMain), ...byName(group.filter((each) => !isMain(each)))];
    const live = ordered.slice(
      Math.max(
        0,
        ordered.findLastIndex(({ appends }) => !appends),
      ),
    );
    const flags = live.flatMap((each) => each.flags);
    return live.slice(0, 1).map(({ file, origin }) => ({ role: 'launcher', file, origin, flags, extent: 'k3s' }));
  });
}
