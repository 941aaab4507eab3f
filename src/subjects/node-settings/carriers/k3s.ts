/** `config.yaml` and `config.yaml.d/` of k3s and RKE2. */
import type { Fields } from '../../../text/value.js';
import { flag } from '../formats/flags.js';
import type { K3sFile, KubeletCommand } from '../node-file.js';
import { byName, groupBy } from '../pairing.js';
import type { Carrier } from './carrier.js';

const KEYS = ['kubelet-arg', 'kubelet-arg+'];

export function isK3sConfig(value: Fields): boolean {
  return KEYS.some((key) => key in value);
}

export const k3s: Carrier = {
  nodeFiles: (document) =>
    KEYS.filter((key) => document.at(key).value !== undefined).map((key) => {
      const args = document.at(key);
      const flags = args.oneOrMore().flatMap(({ string = '', origin }) => {
        const [name = '', ...value] = string.split('=');
        return flag(name, value.length > 0 ? value.join('=') : 'true', origin);
      });
      return { role: 'k3s', file: document.file, origin: args.origin, flags, appends: key.endsWith('+') };
    }),
};

export function k3sCommands(files: readonly K3sFile[]): KubeletCommand[] {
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
    return live.slice(0, 1).map(({ file, origin }) => ({ role: 'command', file, origin, flags, extent: 'k3s' }));
  });
}
