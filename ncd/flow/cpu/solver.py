"""TV-L1 for one batch of frame pairs on one core."""

import cv2
import numba
import numpy as np

from ncd.flow.pyramid import Resizing, Size, coarse_to_fine
from ncd.flow.settings import Tvl1Settings


def solve(frames: np.ndarray, pairs: np.ndarray, out: np.ndarray, settings: Tvl1Settings) -> None:
    """Fill `out` `[P, H, W, 2]` with the flow between the `pairs` `[P, 2]` of uint8 `frames` `[N, H, W]`."""
    size = frames.shape[1:]
    flow = coarse_to_fine(CpuSolver(pairs, settings), frames.astype(np.float32, order="C"), size, settings)
    out[..., 0], out[..., 1] = flow[0::2], flow[1::2]


class CpuSolver:
    def __init__(self, pairs: np.ndarray, settings: Tvl1Settings) -> None:
        self.pairs, self.settings = pairs, settings

    def zero_flow(self, size: Size) -> np.ndarray:
        return np.zeros((2 * len(self.pairs), *size), np.float32)

    def resize(self, planes: np.ndarray, resizing: Resizing) -> np.ndarray:
        before, after, weight = resizing.taps(0)
        planes = planes[:, before] + (planes[:, after] - planes[:, before]) * weight[:, None]
        before, after, weight = resizing.taps(1)
        planes = planes[..., before] + (planes[..., after] - planes[..., before]) * weight
        return np.ascontiguousarray(planes * resizing.gain)

    def refine(self, images: np.ndarray, flow: np.ndarray) -> np.ndarray:
        s = self.settings
        y, x = np.indices(images.shape[1:], np.float32)
        for (first, second), u, v in zip(self.pairs, flow[0::2], flow[1::2], strict=True):
            padded = np.pad(images[second], 1, "edge")
            slopes = (padded[1:-1, 2:] - padded[1:-1, :-2]) / 2, (padded[2:, 1:-1] - padded[:-2, 1:-1]) / 2
            p = np.zeros((4, u.shape[0] + 1, u.shape[1] + 1), np.float32)
            for _ in range(s.warps):
                grey, gx, gy = (
                    cv2.remap(a, x + u, y + v, cv2.INTER_CUBIC) for a in (images[second], *slopes)
                )
                c = grey - gx * u - gy * v - images[first]
                for _ in range(s.outer_iterations):
                    if s.median > 1:
                        u[:], v[:] = cv2.medianBlur(u, s.median), cv2.medianBlur(v, s.median)
                    if _iterate(u, v, p, gx, gy, c, s.tau, s.lambda_, s.theta, s.epsilon, s.inner_iterations):
                        break
        return flow


@numba.njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def _iterate(u, v, p, gx, gy, c, tau, lambda_, theta, epsilon, count):  # type: ignore[no-untyped-def]
    height, width = u.shape
    one, tiny = np.float32(1), np.float32(1e-12)
    limit, rate, theta = np.float32(lambda_ * theta), np.float32(tau / theta), np.float32(theta)
    for _ in range(count):
        error = np.float32(0)
        for y in range(height):
            for x in range(width):
                a, b = gx[y, x], gy[y, x]
                f = min(max(-(c[y, x] + a * u[y, x] + b * v[y, x]) / (a * a + b * b + tiny), -limit), limit)
                du = f * a + theta * (
                    p[0, y + 1, x + 1] - p[0, y + 1, x] + p[1, y + 1, x + 1] - p[1, y, x + 1]
                )
                dv = f * b + theta * (
                    p[2, y + 1, x + 1] - p[2, y + 1, x] + p[3, y + 1, x + 1] - p[3, y, x + 1]
                )
                u[y, x] += du
                v[y, x] += dv
                error += du * du + dv * dv
        for w, px, py in ((u, p[0], p[1]), (v, p[2], p[3])):
            for y in range(height):
                below = min(y + 1, height - 1)
                for x in range(width - 1):
                    a, b = rate * (w[y, x + 1] - w[y, x]), rate * (w[below, x] - w[y, x])
                    shrink = one / (one + np.sqrt(a * a + b * b))
                    px[y + 1, x + 1] = (px[y + 1, x + 1] + a) * shrink
                    py[y + 1, x + 1] = (py[y + 1, x + 1] + b) * shrink
                b = rate * (w[below, width - 1] - w[y, width - 1])
                py[y + 1, width] = (py[y + 1, width] + b) / (one + abs(b))
        if error <= epsilon * epsilon * height * width:
            return True
    return False
