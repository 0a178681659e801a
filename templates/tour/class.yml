# The made-up class of `grade tour`. Each student has the body of `spread`, and a written answer.

# Right, in four styles.
- code: |
    offsets = centre - points
    return np.mean(np.sum(offsets**2, axis=1)), 2 * offsets.mean(axis=0)
  answer: |
    Set the gradient to zero:
    $$\begin{aligned}
    \frac{2}{m} \sum_i (c - x_i) &= 0 \\
    c &= \frac{1}{m} \sum_i x_i
    \end{aligned}$$
    The second derivative is $2 > 0$, so this is a minimum.
- code: |
    m = points.shape[0]
    distances = np.linalg.norm(points - centre, axis=1)
    return distances @ distances / m, 2 * (centre - points.sum(axis=0) / m)
  answer: The gradient $2(c - \bar x)$ is zero there, and $J$ is a bowl, so it has no other flat point.
- code: |
    J = 0.0
    grad = np.zeros(len(centre))
    for x in points:
        J += np.dot(centre - x, centre - x)
        grad += 2 * (centre - x)
    return J / len(points), grad / len(points)
  answer: Because the mean is in the middle.
- code: |
    mean = np.mean(points, axis=0)
    return np.var(points, axis=0).sum() + np.sum((centre - mean) ** 2), 2 * (centre - mean)
  answer: |
    \[ J(c) = J(\bar x) + \lVert c - \bar x \rVert^2 \]
    The last term is never negative, and it and its gradient vanish at the mean.

# One has copied the other, and changed the names.
- code: |
    # accumulate one axis at a time, then fix up the scale
    rows, columns = points.shape
    running = []
    slopes = []
    for axis in range(columns):
        strip = points[:, axis].tolist()
        gaps = [float(centre[axis]) - entry for entry in strip]
        running.append(sum(pow(gap, 2) for gap in gaps))
        slopes.append(sum(gaps) + sum(gaps))
    scale = rows**-1.0
    return scale * sum(running), scale * np.asarray(slopes)
  answer: The derivative is zero at the mean.
- code: |
    # accumulate one axis at a time, then fix up the scale
    m, n = points.shape
    totals = []
    grads = []
    for j in range(n):
        column = points[:, j].tolist()
        diffs = [float(centre[j]) - value for value in column]
        totals.append(sum(pow(diff, 2) for diff in diffs))
        grads.append(sum(diffs) + sum(diffs))
    factor = m**-1.0
    return factor * sum(totals), factor * np.asarray(grads)
  answer: The derivative is zero at the mean.

# The gradient is averaged over the wrong axis.
- code: |
    d = centre - points
    return np.sum(d**2) / len(d), 2 * np.mean(d, axis=1)
  answer: Because the mean is in the middle.
- code: |
    m = len(points)
    J = np.sum(np.square(points - centre)) / m
    grad = 2 / m * np.sum(centre - points, axis=1)
    return J, grad
  answer: At the mean the offsets add up to 0, so moving $c$ any way makes $J$ larger.
- code: |
    errors = points - centre
    cost = (errors * errors).sum() / errors.shape[0]
    slope = -2 * errors.mean(axis=1)
    return cost, slope
  answer: ""

# The mistake that mistakes.py lists.
- code: |
    diff = centre - points
    return (diff**2).sum(axis=1).mean(), diff.mean(axis=0)
  answer: Because the mean is in the middle.
- code: |
    m = len(points)
    J = np.sum((points - centre) ** 2) / m
    return J, centre - np.sum(points, axis=0) / m
  answer: $\nabla J = 0$ gives $c = \bar x$. $J$ is convex, so that is its least value.

# An endless loop.
- code: |
    J, grad, i = 0, 0, 0
    while i < len(points):
        J += np.sum((centre - points[i]) ** 2)
        grad += 2 * (centre - points[i])
    return J / len(points), grad / len(points)
  answer: ""
