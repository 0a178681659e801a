"""Written by scripts/list_api_changes.py. Do not edit it by hand."""

# The releases that were compared.
RELEASES = {
    "python": "3.7.16 3.8.18 3.10.13 3.12.1 3.13.0 3.11.7 3.14.8",
    "numpy": "1.15.4 1.19.5 1.23.5 2.0.2 2.2.6 2.4.6 2.6.0",
    "scipy": "1.1.0 1.5.4 1.9.3 1.13.1 1.15.3 1.17.1 1.18.1",
    "pandas": "0.23.4 1.1.5 1.5.3 2.2.3 2.3.3 3.1.2",
    "sklearn": "0.19.2 0.23.2 1.2.2 1.6.1 1.7.2 1.9.1 1.10.0",
    "matplotlib": "2.2.5 3.3.4 3.6.3 3.9.2 3.10.3 3.11.2",
}
# The modules and classes that were compared.
OWNERS = """
builtins int float str list dict set collections Counter copy csv dataclasses datetime fractions
functools heapq bisect itertools math operator os.path Path random re statistics time typing
warnings numpy ndarray float64 matrix numpy.linalg numpy.random Generator numpy.fft scipy
scipy.cluster.vq scipy.integrate scipy.interpolate scipy.io scipy.linalg scipy.misc scipy.ndimage
scipy.optimize scipy.signal scipy.sparse csr_matrix scipy.sparse.linalg scipy.spatial.distance
scipy.special scipy.stats pandas DataFrame Series Index Timestamp pandas.api.types DataFrameGroupBy
SeriesGroupBy sklearn sklearn.base sklearn.cluster sklearn.datasets sklearn.decomposition
sklearn.ensemble sklearn.feature_extraction.text sklearn.impute sklearn.linear_model
sklearn.manifold sklearn.metrics sklearn.mixture sklearn.model_selection sklearn.naive_bayes
sklearn.neighbors sklearn.neural_network sklearn.pipeline sklearn.preprocessing OneHotEncoder
PolynomialFeatures CountVectorizer TfidfVectorizer sklearn.svm sklearn.tree sklearn.utils
matplotlib.cm matplotlib.pyplot
"""
# Each `owner.name` and `function(parameter)` that has come or gone.
CHANGED = {
    "python": """
ABCMeta(bases) ABCMeta(name) ABCMeta(namespace) Field(doc) Fraction(_normalize) Path.copy
Path.copy_into Path.from_uri Path.full_match Path.info Path.is_junction Path.link_to Path.move
Path.move_into Path.walk Path.with_segments RegexFlag(boundary) RegexFlag(module) RegexFlag(names)
RegexFlag(qualname) RegexFlag(start) RegexFlag(type) RegexFlag(value) batched(strict)
builtins.BaseExceptionGroup builtins.ExceptionGroup builtins.PythonFinalizationError
catch_warnings(action) catch_warnings(append) catch_warnings(category) catch_warnings(lineno)
collections.heapq copy.replace correlation(method) csv.OrderedDict csv.QUOTE_NOTNULL
csv.QUOTE_STRINGS dataclass(_cls) dataclass(weakref_slot) dataclass_transform(frozen_default)
dataclasses.FunctionType dataclasses.GenericAlias dataclasses.recursive_repr datetime.UTC
eval(globals) eval(locals) exec(closure) exec(globals) exec(locals) exists(follow_symlinks)
field(doc) float.from_number fmean(weights) fractions.Decimal fractions.gcd
functools.MappingProxyType functools.MethodType functools.Placeholder functools.UnionType
functools.itemgetter get_type_hints(format) glob(case_sensitive) glob(recurse_symlinks)
group(follow_symlinks) heapq.heapify_max heapq.heappop_max heapq.heappush_max heapq.heappushpop_max
heapq.heapreplace_max int.is_integer is_dir(follow_symlinks) is_file(follow_symlinks)
is_relative_to(other) is_relative_to(self) itertools.batched linear_regression(proportional)
make_dataclass(decorator) make_dataclass(module) make_dataclass(weakref_slot) map(strict)
match(case_sensitive) math.cbrt math.exp2 math.fma math.sumprod nextafter(steps) operator.call
operator.is_none operator.is_not_none os.path.ALLOW_MISSING os.path.isdevdrive os.path.isjunction
os.path.splitroot owner(follow_symlinks) random.binomialvariate random.main randrange(_int)
re.NOFLAG re.PatternError re.T re.TEMPLATE re.template read_text(newline) relative_to(other)
relative_to(self) relative_to(walk_up) replace(count) rglob(case_sensitive) rglob(recurse_symlinks)
shuffle(random) splitroot(p) splitroot(path) statistics.acos statistics.asin statistics.atan
statistics.cos statistics.cosh statistics.count statistics.defaultdict statistics.erf
statistics.erfc statistics.isfinite statistics.isinf statistics.itemgetter statistics.kde
statistics.kde_random statistics.mul statistics.pi statistics.reduce statistics.sin
statistics.sumprod statistics.tan time.clock typing.AsyncContextManager typing.ContextManager
typing.ForwardRef typing.LiteralString typing.Match typing.MethodDescriptorType
typing.MethodWrapperType typing.Never typing.NoDefault typing.NotRequired typing.Pattern
typing.ReadOnly typing.Required typing.Self typing.TypeAliasType typing.TypeIs typing.TypeVarTuple
typing.Unpack typing.WrapperDescriptorType typing.abstractproperty typing.assert_never
typing.assert_type typing.clear_overloads typing.dataclass_transform typing.defaultdict
typing.evaluate_forward_ref typing.get_overloads typing.get_protocol_members typing.io
typing.is_protocol typing.override typing.re typing.reveal_type warn(skip_file_prefixes)
warnings.deprecated
""",
    "numpy": """
argpartition(descending) argsort(descending) array2string(style) astype(device) cdouble(imag)
cdouble(real) cholesky(a) clip(max) clip(min) complex128(imag) complex128(real) corrcoef(bias)
corrcoef(ddof) float64.device float64.from_number float64.itemset float64.newbyteorder float64.ptp
float64.to_device float64.tostring histogram(normed) histogram2d(normed) histogramdd(normed)
isscalar(num) matrix.itemset matrix.newbyteorder matrix.tostring matrix_rank(M)
nanpercentile(interpolation) nanquantile(interpolation) ndarray.itemset ndarray.newbyteorder
ndarray.ptp ndarray.tostring numpy.ALLOW_THREADS numpy.AxisError numpy.BUFSIZE numpy.CLIP
numpy.ComplexWarning numpy.DataSource numpy.ERR_CALL numpy.ERR_DEFAULT numpy.ERR_IGNORE
numpy.ERR_LOG numpy.ERR_PRINT numpy.ERR_RAISE numpy.ERR_WARN numpy.FLOATING_POINT_SUPPORT
numpy.FPE_DIVIDEBYZERO numpy.FPE_INVALID numpy.FPE_OVERFLOW numpy.FPE_UNDERFLOW numpy.Inf
numpy.Infinity numpy.MAXDIMS numpy.MAY_SHARE_BOUNDS numpy.MAY_SHARE_EXACT numpy.MachAr
numpy.ModuleDeprecationWarning numpy.NAN numpy.NINF numpy.NZERO numpy.NaN numpy.PINF numpy.PZERO
numpy.PackageLoader numpy.RAISE numpy.RankWarning numpy.SHIFT_DIVIDEBYZERO numpy.SHIFT_INVALID
numpy.SHIFT_OVERFLOW numpy.SHIFT_UNDERFLOW numpy.Tester numpy.TooHardError
numpy.UFUNC_BUFSIZE_DEFAULT numpy.UFUNC_PYVALS_NAME numpy.VisibleDeprecationWarning numpy.WRAP
numpy.absolute_import numpy.add_docstring numpy.add_newdoc numpy.add_newdoc_ufunc numpy.add_newdocs
numpy.alen numpy.alltrue numpy.asfarray numpy.asscalar numpy.bool8 numpy.byte_bounds numpy.bytes0
numpy.cast numpy.cfloat numpy.chararray numpy.clongfloat numpy.compare_chararrays numpy.compat
numpy.complex numpy.complex_ numpy.cumproduct numpy.cumulative_prod numpy.cumulative_sum
numpy.deprecate numpy.deprecate_with_doc numpy.disp numpy.division numpy.fastCopyAndTranspose
numpy.fft.absolute_import numpy.fft.division numpy.fft.print_function numpy.find_common_type
numpy.float numpy.float_ numpy.format_parser numpy.fv numpy.get_array_wrap numpy.geterrobj
numpy.in1d numpy.infty numpy.int numpy.int0 numpy.int_asbuffer numpy.ipmt numpy.irr numpy.issctype
numpy.issubclass_ numpy.issubsctype numpy.kernel_version numpy.linalg.absolute_import
numpy.linalg.division numpy.linalg.print_function numpy.loads numpy.longcomplex numpy.longfloat
numpy.lookfor numpy.mafromtxt numpy.mat numpy.math numpy.matrixlib numpy.matvec numpy.maximum_sctype
numpy.minmax numpy.mirr numpy.msort numpy.nbytes numpy.ndfromtxt numpy.nper numpy.npv numpy.numarray
numpy.obj2sctype numpy.object numpy.object0 numpy.oldnumeric numpy.os numpy.pkgload numpy.pmt
numpy.ppmt numpy.print_function numpy.product numpy.pv numpy.random.Lock
numpy.random.absolute_import numpy.random.division numpy.random.print_function numpy.rank numpy.rate
numpy.recfromcsv numpy.recfromtxt numpy.round_ numpy.row_stack numpy.safe_eval numpy.sctype2char
numpy.sctypeNA numpy.sctypes numpy.set_numeric_ops numpy.set_string_function numpy.seterrobj
numpy.singlecomplex numpy.sometrue numpy.source numpy.str numpy.str0 numpy.string_ numpy.sys
numpy.top_k numpy.tracemalloc_domain numpy.trapz numpy.typeDict numpy.typeNA numpy.uint0
numpy.unicode numpy.unicode_ numpy.unstack numpy.use_hugepage numpy.vecmat numpy.version numpy.void0
numpy.warnings numpy.who partition(descending) percentile(interpolation) quantile(interpolation)
reshape(a) reshape(copy) reshape(newshape) reshape(shape) save(fix_imports) savez(allow_pickle)
savez_compressed(allow_pickle) set_printoptions(override_repr) show_runtime(mode) sort(descending)
trim_zeros(axis) unique(sorted)
""",
    "scipy": """
Akima1DInterpolator(extrapolate) BarycentricInterpolator(random_state) BarycentricInterpolator(rng)
BootstrapMethod(rng) FloaterHormannInterpolator(axis) MonteCarloMethod(rng) PermutationMethod(rng)
RectBivariateSpline(maxit) StateSpace(dt) TransferFunction(dt) ZerosPolesGain(dt) anderson(method)
anderson_ksamp(variant) ansari(method) argmax(explicit) argmin(explicit)
assoc_legendre_p(branch_cut) assoc_legendre_p(diff_n) assoc_legendre_p(m) assoc_legendre_p(n)
assoc_legendre_p(norm) assoc_legendre_p(z) assoc_legendre_p_all(branch_cut)
assoc_legendre_p_all(diff_n) assoc_legendre_p_all(m) assoc_legendre_p_all(n)
assoc_legendre_p_all(norm) assoc_legendre_p_all(z) barycentric_interpolate(rng) basinhopping(rng)
basinhopping(seed) besselap(device) besselap(xp) bicg(tol) bicgstab(tol) binary_closing(axes)
binary_dilation(axes) binary_erosion(axes) binary_fill_holes(axes) binary_hit_or_miss(axes)
binary_opening(axes) binary_propagation(axes) black_tophat(axes) bootstrap(random_state)
bootstrap(rng) boxcox(nan_policy) boxcox_llf(axis) boxcox_llf(keepdims) boxcox_llf(nan_policy)
boxcox_normmax(nan_policy) bsr_array(maxprint) bsr_matrix(maxprint) buttap(device) buttap(xp)
bws_test(axis) cg(tol) cgs(tol) cheb1ap(device) cheb1ap(xp) cheb2ap(device) cheb2ap(xp)
check_grad(rng) check_grad(seed) chi2_contingency(method) chirp(complex) chisquare(keepdims)
chisquare(nan_policy) chisquare(sum_check) clarkson_woodruff_transform(rng)
clarkson_woodruff_transform(seed) comb(legacy) convolve(axes) coo_array(maxprint)
coo_matrix(maxprint) correlate(axes) count_nonzero(axis) csc_array(maxprint) csc_matrix(maxprint)
csr_array(maxprint) csr_matrix(maxprint) csr_matrix.A csr_matrix.H csr_matrix.mT dia_array(maxprint)
dia_matrix(maxprint) differential_evolution(rng) differential_evolution(seed)
directed_hausdorff(rng) directed_hausdorff(seed) dlti(dt) dok_array(maxprint) dok_matrix(maxprint)
dual_annealing(local_search_options) dual_annealing(rng) dual_annealing(seed) dunnett(random_state)
dunnett(rng) eigh(eigvals) eigh(turbo) eigs(rng) eigsh(rng) eigvals(overwrite_b) eigvalsh(eigvals)
eigvalsh(turbo) ellipap(device) ellipap(xp) expectile(axis) expectile(keepdims)
expectile(nan_policy) f_oneway(equal_var) factorial(extend) factorial2(extend) factorialk(extend)
firls(nyq) firwin(nyq) firwin2(nyq) fisher_exact(method) fmin_l_bfgs_b(disp) fmin_l_bfgs_b(iprint)
gammatone(device) gammatone(xp) gaussian_gradient_magnitude(axes) gaussian_laplace(axes)
gcrotmk(tol) generate_knots(bc_type) generic_filter(axes) generic_gradient_magnitude(axes)
generic_laplace(axes) get_window(device) get_window(xp) getcol(i) gmres(restrt) gmres(tol)
goodness_of_fit(random_state) goodness_of_fit(rng) grey_closing(axes) grey_dilation(axes)
grey_erosion(axes) grey_opening(axes) griddata(simplex_tolerance) gstd(keepdims) gstd(nan_policy)
hb_read(spmatrix) hilbert2(axes) iircomb(device) iircomb(xp) iirnotch(device) iirnotch(xp)
iirpeak(device) iirpeak(xp) inv(assume_a) inv(lower) kendalltau(axis) kendalltau(initial_lexsort)
kendalltau(keepdims) kmeans(rng) kmeans(seed) kmeans2(rng) kmeans2(seed) ks_1samp(mode)
ks_2samp(mode) kstest(mode) laplace(axes) least_squares(callback) least_squares(workers)
legendre_p(diff_n) legendre_p(n) legendre_p(z) legendre_p_all(diff_n) legendre_p_all(n)
legendre_p_all(z) lgmres(tol) lil_array(maxprint) lil_matrix(maxprint) linprog_verbose_callback(xk)
linregress(axis) linregress(keepdims) linregress(nan_policy) loadmat(spmatrix) logm(disp)
lombscargle(floating_mean) lombscargle(weights) make_lsq_spline(method) make_smoothing_spline(axis)
make_splprep(bc_type) make_splrep(bc_type) max(explicit) median_abs_deviation(keepdims)
min(explicit) minimum_phase(half) minres(tol) mmread(spmatrix) moment(moment)
monte_carlo_test(sample) morphological_gradient(axes) morphological_laplace(axes) nanmax(explicit)
nanmin(explicit) nnls(atol) nsum(kwargs) null_space(check_finite) null_space(lapack_driver)
null_space(overwrite_a) obrientransform(nan_policy) pearsonr(axis) permutation_test(random_state)
permutation_test(rng) pinv(cond) pinv(rcond) pinvh(cond) pinvh(rcond) pointbiserialr(axis)
pointbiserialr(keepdims) pointbiserialr(nan_policy) power_divergence(keepdims)
power_divergence(nan_policy) qmr(tol) quantile_test(axis) quantile_test(keepdims) rand(random_state)
rand(rng) random(random_state) random(rng) random_array(random_state) random_array(rng) remez(Hz)
reshape(copy) reshape(order) rv_continuous(extradoc) rv_discrete(extradoc) savgol_coeffs(device)
savgol_coeffs(xp) scipy.ALLOW_THREADS scipy.AxisError scipy.BUFSIZE scipy.CLIP scipy.ComplexWarning
scipy.DataSource scipy.ERR_CALL scipy.ERR_DEFAULT scipy.ERR_IGNORE scipy.ERR_LOG scipy.ERR_PRINT
scipy.ERR_RAISE scipy.ERR_WARN scipy.FLOATING_POINT_SUPPORT scipy.FPE_DIVIDEBYZERO scipy.FPE_INVALID
scipy.FPE_OVERFLOW scipy.FPE_UNDERFLOW scipy.False_ scipy.Inf scipy.Infinity scipy.MAXDIMS
scipy.MAY_SHARE_BOUNDS scipy.MAY_SHARE_EXACT scipy.MachAr scipy.ModuleDeprecationWarning scipy.NAN
scipy.NINF scipy.NZERO scipy.NaN scipy.PINF scipy.PZERO scipy.PackageLoader scipy.RAISE
scipy.RankWarning scipy.SHIFT_DIVIDEBYZERO scipy.SHIFT_INVALID scipy.SHIFT_OVERFLOW
scipy.SHIFT_UNDERFLOW scipy.ScalarType scipy.TooHardError scipy.True_ scipy.UFUNC_BUFSIZE_DEFAULT
scipy.UFUNC_PYVALS_NAME scipy.VisibleDeprecationWarning scipy.WRAP scipy.absolute
scipy.absolute_import scipy.add scipy.add_docstring scipy.add_newdoc scipy.add_newdoc_ufunc
scipy.alen scipy.all scipy.allclose scipy.alltrue scipy.amax scipy.amin scipy.angle scipy.any
scipy.append scipy.apply_along_axis scipy.apply_over_axes scipy.arange scipy.arccos scipy.arccosh
scipy.arcsin scipy.arcsinh scipy.arctan scipy.arctan2 scipy.arctanh scipy.argmax scipy.argmin
scipy.argpartition scipy.argsort scipy.argwhere scipy.around scipy.array scipy.array2string
scipy.array_equal scipy.array_equiv scipy.array_repr scipy.array_split scipy.array_str
scipy.asanyarray scipy.asarray scipy.asarray_chkfinite scipy.ascontiguousarray scipy.asfarray
scipy.asfortranarray scipy.asmatrix scipy.asscalar scipy.atleast_1d scipy.atleast_2d
scipy.atleast_3d scipy.average scipy.bartlett scipy.base_repr scipy.binary_repr scipy.bincount
scipy.bitwise_and scipy.bitwise_not scipy.bitwise_or scipy.bitwise_xor scipy.blackman scipy.block
scipy.bmat scipy.bool8 scipy.bool_ scipy.broadcast scipy.broadcast_arrays scipy.broadcast_to
scipy.busday_count scipy.busday_offset scipy.busdaycalendar scipy.byte scipy.byte_bounds
scipy.bytes0 scipy.bytes_ scipy.c_ scipy.can_cast scipy.cast scipy.cbrt scipy.cdouble scipy.ceil
scipy.cfloat scipy.character scipy.chararray scipy.choose scipy.clip scipy.clongdouble
scipy.clongfloat scipy.cluster.vq.absolute_import scipy.cluster.vq.array_namespace
scipy.cluster.vq.atleast_nd scipy.cluster.vq.cdist scipy.cluster.vq.check_random_state
scipy.cluster.vq.copy scipy.cluster.vq.cov scipy.cluster.vq.deque scipy.cluster.vq.division
scipy.cluster.vq.is_lazy_array scipy.cluster.vq.print_function scipy.cluster.vq.py_vq2
scipy.cluster.vq.rng_integers scipy.cluster.vq.size scipy.cluster.vq.xp_capabilities
scipy.cluster.vq.xp_copy scipy.cluster.vq.xp_size scipy.cluster.vq.xrange scipy.column_stack
scipy.common_type scipy.compare_chararrays scipy.complex128 scipy.complex256 scipy.complex64
scipy.complex_ scipy.complexfloating scipy.compress scipy.concatenate scipy.conj scipy.conjugate
scipy.convolve scipy.copy scipy.copysign scipy.copyto scipy.corrcoef scipy.correlate scipy.cos
scipy.cosh scipy.count_nonzero scipy.cov scipy.cross scipy.csingle scipy.cumprod scipy.cumproduct
scipy.cumsum scipy.datetime64 scipy.datetime_as_string scipy.datetime_data scipy.deg2rad
scipy.degrees scipy.delete scipy.deprecate scipy.deprecate_with_doc scipy.diag scipy.diag_indices
scipy.diag_indices_from scipy.diagflat scipy.diagonal scipy.diff scipy.digitize scipy.disp
scipy.divide scipy.division scipy.divmod scipy.dot scipy.double scipy.dsplit scipy.dstack
scipy.dtype scipy.e scipy.ediff1d scipy.einsum scipy.einsum_path scipy.empty scipy.empty_like
scipy.equal scipy.errstate scipy.euler_gamma scipy.exp scipy.exp2 scipy.expand_dims scipy.expm1
scipy.extract scipy.eye scipy.fabs scipy.fastCopyAndTranspose scipy.fft scipy.fft_msg
scipy.fill_diagonal scipy.find_common_type scipy.finfo scipy.fix scipy.flatiter scipy.flatnonzero
scipy.flexible scipy.flip scipy.fliplr scipy.flipud scipy.float128 scipy.float16 scipy.float32
scipy.float64 scipy.float_ scipy.float_power scipy.floating scipy.floor scipy.floor_divide
scipy.fmax scipy.fmin scipy.fmod scipy.format_float_positional scipy.format_float_scientific
scipy.format_parser scipy.frexp scipy.frombuffer scipy.fromfile scipy.fromfunction scipy.fromiter
scipy.frompyfunc scipy.fromregex scipy.fromstring scipy.full scipy.full_like scipy.fv scipy.gcd
scipy.generic scipy.genfromtxt scipy.geomspace scipy.get_array_wrap scipy.get_include
scipy.get_printoptions scipy.getbufsize scipy.geterr scipy.geterrcall scipy.geterrobj scipy.gradient
scipy.greater scipy.greater_equal scipy.half scipy.hamming scipy.hanning scipy.heaviside
scipy.histogram scipy.histogram2d scipy.histogram_bin_edges scipy.histogramdd scipy.hsplit
scipy.hstack scipy.hypot scipy.i0 scipy.identity scipy.ifft scipy.iinfo scipy.imag scipy.in1d
scipy.index_exp scipy.indices scipy.inexact scipy.inf scipy.info scipy.infty scipy.inner
scipy.insert scipy.int0 scipy.int16 scipy.int32 scipy.int64 scipy.int8 scipy.int_ scipy.int_asbuffer
scipy.intc scipy.integer scipy.integrate.AccuracyWarning scipy.integrate.absolute_import
scipy.integrate.cubature scipy.integrate.cumtrapz scipy.integrate.division
scipy.integrate.lebedev_rule scipy.integrate.nsum scipy.integrate.print_function
scipy.integrate.quad_explain scipy.integrate.quadrature scipy.integrate.romberg
scipy.integrate.simps scipy.integrate.tanhsinh scipy.integrate.trapz scipy.interp
scipy.interpolate.AAA scipy.interpolate.FloaterHormannInterpolator scipy.interpolate.absolute_import
scipy.interpolate.division scipy.interpolate.generate_knots scipy.interpolate.make_splprep
scipy.interpolate.make_splrep scipy.interpolate.print_function scipy.interpolate.spleval
scipy.interpolate.spline scipy.interpolate.splmake scipy.interpolate.spltopp scipy.intersect1d
scipy.intp scipy.invert scipy.io.absolute_import scipy.io.division scipy.io.print_function
scipy.ipmt scipy.irr scipy.is_busday scipy.isclose scipy.iscomplex scipy.iscomplexobj scipy.isfinite
scipy.isfortran scipy.isin scipy.isinf scipy.isnan scipy.isnat scipy.isneginf scipy.isposinf
scipy.isreal scipy.isrealobj scipy.isscalar scipy.issctype scipy.issubclass_ scipy.issubdtype
scipy.issubsctype scipy.iterable scipy.ix_ scipy.kaiser scipy.kron scipy.lcm scipy.ldexp
scipy.left_shift scipy.less scipy.less_equal scipy.lexsort scipy.linalg.absolute_import
scipy.linalg.division scipy.linalg.kron scipy.linalg.pinv2 scipy.linalg.print_function
scipy.linalg.tri scipy.linalg.tril scipy.linalg.triu scipy.linspace scipy.little_endian scipy.load
scipy.loads scipy.loadtxt scipy.log scipy.log10 scipy.log1p scipy.log2 scipy.logaddexp
scipy.logaddexp2 scipy.logical_and scipy.logical_not scipy.logical_or scipy.logical_xor scipy.logn
scipy.logspace scipy.long scipy.longcomplex scipy.longdouble scipy.longfloat scipy.longlong
scipy.lookfor scipy.mafromtxt scipy.mask_indices scipy.mat scipy.matmul scipy.matrix scipy.maximum
scipy.maximum_sctype scipy.may_share_memory scipy.mean scipy.median scipy.memmap scipy.meshgrid
scipy.mgrid scipy.min_scalar_type scipy.minimum scipy.mintypecode scipy.mirr
scipy.misc.absolute_import scipy.misc.ascent scipy.misc.bytescale scipy.misc.central_diff_weights
scipy.misc.comb scipy.misc.derivative scipy.misc.division scipy.misc.electrocardiogram
scipy.misc.face scipy.misc.factorial scipy.misc.factorial2 scipy.misc.factorialk
scipy.misc.fromimage scipy.misc.imfilter scipy.misc.imread scipy.misc.imresize scipy.misc.imrotate
scipy.misc.imsave scipy.misc.imshow scipy.misc.info scipy.misc.logsumexp scipy.misc.pade
scipy.misc.print_function scipy.misc.source scipy.misc.test scipy.misc.toimage scipy.misc.who
scipy.mod scipy.modf scipy.moveaxis scipy.msort scipy.multiply scipy.nan scipy.nan_to_num
scipy.nanargmax scipy.nanargmin scipy.nancumprod scipy.nancumsum scipy.nanmax scipy.nanmean
scipy.nanmedian scipy.nanmin scipy.nanpercentile scipy.nanprod scipy.nanquantile scipy.nanstd
scipy.nansum scipy.nanvar scipy.nbytes scipy.ndarray scipy.ndenumerate scipy.ndfromtxt scipy.ndim
scipy.ndimage.absolute_import scipy.ndimage.division scipy.ndimage.imread
scipy.ndimage.print_function scipy.ndimage.vectorized_filter scipy.ndindex scipy.nditer
scipy.negative scipy.nested_iters scipy.newaxis scipy.nextafter scipy.nonzero scipy.not_equal
scipy.nper scipy.npv scipy.number scipy.obj2sctype scipy.object0 scipy.object_ scipy.ogrid
scipy.ones scipy.ones_like scipy.optimize.absolute_import scipy.optimize.division
scipy.optimize.print_function scipy.outer scipy.packbits scipy.pad scipy.partition scipy.percentile
scipy.pi scipy.piecewise scipy.pkgload scipy.place scipy.pmt scipy.poly scipy.poly1d scipy.polyadd
scipy.polyder scipy.polydiv scipy.polyfit scipy.polyint scipy.polymul scipy.polysub scipy.polyval
scipy.positive scipy.power scipy.ppmt scipy.print_function scipy.printoptions scipy.prod
scipy.product scipy.promote_types scipy.ptp scipy.put scipy.put_along_axis scipy.putmask scipy.pv
scipy.quantile scipy.r_ scipy.rad2deg scipy.radians scipy.rand scipy.randn scipy.rank scipy.rate
scipy.ravel scipy.ravel_multi_index scipy.real scipy.real_if_close scipy.recarray scipy.recfromcsv
scipy.recfromtxt scipy.reciprocal scipy.record scipy.remainder scipy.repeat scipy.require
scipy.reshape scipy.resize scipy.result_type scipy.right_shift scipy.rint scipy.roll scipy.rollaxis
scipy.roots scipy.rot90 scipy.round_ scipy.row_stack scipy.s_ scipy.safe_eval scipy.save
scipy.savetxt scipy.savez scipy.savez_compressed scipy.sctype2char scipy.sctypeDict scipy.sctypeNA
scipy.sctypes scipy.searchsorted scipy.select scipy.set_numeric_ops scipy.set_printoptions
scipy.set_string_function scipy.setbufsize scipy.setdiff1d scipy.seterr scipy.seterrcall
scipy.seterrobj scipy.setxor1d scipy.shape scipy.shares_memory scipy.short scipy.show_numpy_config
scipy.sign scipy.signal.absolute_import scipy.signal.barthann scipy.signal.bartlett
scipy.signal.blackman scipy.signal.blackmanharris scipy.signal.bohman scipy.signal.boxcar
scipy.signal.bspline scipy.signal.cascade scipy.signal.chebwin scipy.signal.closest_STFT_dual_window
scipy.signal.cmplx_sort scipy.signal.cosine scipy.signal.cubic scipy.signal.cwt scipy.signal.daub
scipy.signal.division scipy.signal.envelope scipy.signal.exponential scipy.signal.firwin_2d
scipy.signal.flattop scipy.signal.freqz_sos scipy.signal.gaussian scipy.signal.general_gaussian
scipy.signal.hamming scipy.signal.hann scipy.signal.hanning scipy.signal.impulse2
scipy.signal.kaiser scipy.signal.lsim2 scipy.signal.morlet scipy.signal.morlet2 scipy.signal.nuttall
scipy.signal.parzen scipy.signal.print_function scipy.signal.qmf scipy.signal.quadratic
scipy.signal.ricker scipy.signal.slepian scipy.signal.step2 scipy.signal.triang scipy.signal.tukey
scipy.signal.whittaker_henderson scipy.signbit scipy.signedinteger scipy.sin scipy.sinc scipy.single
scipy.singlecomplex scipy.sinh scipy.size scipy.sometrue scipy.sort scipy.sort_complex scipy.source
scipy.spacing scipy.sparse.absolute_import scipy.sparse.division scipy.sparse.expand_dims
scipy.sparse.get_index_dtype scipy.sparse.linalg.absolute_import scipy.sparse.linalg.division
scipy.sparse.linalg.funm_multiply_krylov scipy.sparse.linalg.is_sptriangular
scipy.sparse.linalg.print_function scipy.sparse.linalg.spbandwidth scipy.sparse.matrix_transpose
scipy.sparse.msg scipy.sparse.permute_dims scipy.sparse.print_function
scipy.sparse.safely_cast_index_arrays scipy.sparse.swapaxes scipy.sparse.test
scipy.spatial.distance.CDistWeightedMetricWrapper scipy.spatial.distance.List
scipy.spatial.distance.Optional scipy.spatial.distance.PDistWeightedMetricWrapper
scipy.spatial.distance.Set scipy.spatial.distance.absolute_import scipy.spatial.distance.callable
scipy.spatial.distance.division scipy.spatial.distance.kulczynski1 scipy.spatial.distance.kulsinski
scipy.spatial.distance.matching scipy.spatial.distance.namedtuple
scipy.spatial.distance.print_function scipy.spatial.distance.sokalmichener
scipy.spatial.distance.string_types scipy.spatial.distance.wminkowski scipy.spatial.distance.xrange
scipy.special.absolute_import scipy.special.assoc_legendre_p scipy.special.assoc_legendre_p_all
scipy.special.bessel_diff_formula scipy.special.btdtr scipy.special.btdtri scipy.special.clpmn
scipy.special.division scipy.special.errprint scipy.special.hyp1f2 scipy.special.hyp2f0
scipy.special.hyp3f0 scipy.special.legendre_p scipy.special.legendre_p_all
scipy.special.log_wright_bessel scipy.special.lpmn scipy.special.lpn scipy.special.print_function
scipy.special.softplus scipy.special.sph_harm scipy.special.sph_harm_y scipy.special.sph_harm_y_all
scipy.special.sph_legendre_p scipy.special.sph_legendre_p_all scipy.split scipy.sqrt scipy.square
scipy.squeeze scipy.stack scipy.stats.Binomial scipy.stats.F_onewayBadInputSizesWarning
scipy.stats.F_onewayConstantInputWarning scipy.stats.Logistic scipy.stats.Mixture scipy.stats.Normal
scipy.stats.NumericalInverseHermite scipy.stats.PearsonRConstantInputWarning
scipy.stats.PearsonRNearConstantInputWarning scipy.stats.SpearmanRConstantInputWarning
scipy.stats.Uniform scipy.stats.abs scipy.stats.absolute_import scipy.stats.binom_test
scipy.stats.chatterjeexi scipy.stats.division scipy.stats.dpareto_lognorm scipy.stats.estimated_cdf
scipy.stats.exp scipy.stats.find_repeats scipy.stats.frechet_l scipy.stats.frechet_r
scipy.stats.gilbrat scipy.stats.irwinhall scipy.stats.itemfreq scipy.stats.landau
scipy.stats.lmoment scipy.stats.log scipy.stats.make_distribution scipy.stats.matrix_t
scipy.stats.median_absolute_deviation scipy.stats.normal_inverse_gamma scipy.stats.order_statistic
scipy.stats.poisson_binom scipy.stats.power scipy.stats.print_function scipy.stats.quantile
scipy.stats.rvs_ratio_uniforms scipy.stats.spearmanrho scipy.stats.trapz scipy.stats.truncate
scipy.std scipy.str0 scipy.str_ scipy.string_ scipy.subtract scipy.sum scipy.swapaxes scipy.take
scipy.take_along_axis scipy.tan scipy.tanh scipy.tensordot scipy.tile scipy.timedelta64 scipy.trace
scipy.tracemalloc_domain scipy.transpose scipy.trapz scipy.tri scipy.tril scipy.tril_indices
scipy.tril_indices_from scipy.trim_zeros scipy.triu scipy.triu_indices scipy.triu_indices_from
scipy.true_divide scipy.trunc scipy.typeDict scipy.typeNA scipy.typecodes scipy.typename scipy.ubyte
scipy.ufunc scipy.uint scipy.uint0 scipy.uint16 scipy.uint32 scipy.uint64 scipy.uint8 scipy.uintc
scipy.uintp scipy.ulonglong scipy.unicode scipy.unicode_ scipy.union1d scipy.unique scipy.unpackbits
scipy.unravel_index scipy.unsignedinteger scipy.unwrap scipy.ushort scipy.vander scipy.var
scipy.vdot scipy.vectorize scipy.void scipy.void0 scipy.vsplit scipy.vstack scipy.where scipy.who
scipy.zeros scipy.zeros_like siegelslopes(axis) siegelslopes(keepdims) siegelslopes(nan_policy)
sigmaclip(nan_policy) signm(disp) simpson(even) sobol_indices(random_state) sobol_indices(rng)
solve(debug) solve(sym_pos) solve_banded(debug) solve_triangular(debug) sosfreqz(fs) sosfreqz(sos)
sosfreqz(whole) sosfreqz(worN) sph_harm_y(diff_n) sph_harm_y(m) sph_harm_y(n) sph_harm_y(phi)
sph_harm_y(theta) sph_harm_y_all(diff_n) sph_harm_y_all(m) sph_harm_y_all(n) sph_harm_y_all(phi)
sph_harm_y_all(theta) sph_legendre_p(diff_n) sph_legendre_p(m) sph_legendre_p(n)
sph_legendre_p(theta) sph_legendre_p_all(diff_n) sph_legendre_p_all(m) sph_legendre_p_all(n)
sph_legendre_p_all(theta) spmatrix(maxprint) sqrtm(blocksize) sqrtm(disp) svds(random_state)
svds(rng) tanhsinh(kwargs) tfqmr(tol) theilslopes(axis) theilslopes(keepdims)
theilslopes(nan_policy) trim_mean(keepdims) trim_mean(nan_policy) ttest_ind(method)
ttest_ind(permutations) ttest_ind(random_state) tukey_hsd(equal_var) weightedtau(axis)
weightedtau(keepdims) weightedtau(nan_policy) white_tophat(axes) wilcoxon(mode)
yeojohnson(nan_policy) yeojohnson_llf(axis) yeojohnson_llf(keepdims) yeojohnson_llf(nan_policy)
yeojohnson_normmax(nan_policy)
""",
    "pandas": """
Categorical(fastpath) CategoricalIndex(fastpath) DataFrame.append DataFrame.applymap
DataFrame.as_blocks DataFrame.as_matrix DataFrame.backfill DataFrame.blocks DataFrame.bool
DataFrame.clip_lower DataFrame.clip_upper DataFrame.compound DataFrame.consolidate
DataFrame.convert_objects DataFrame.first DataFrame.from_arrow DataFrame.from_csv
DataFrame.from_items DataFrame.ftypes DataFrame.get_dtype_counts DataFrame.get_ftype_counts
DataFrame.get_value DataFrame.get_values DataFrame.is_copy DataFrame.iteritems DataFrame.ix
DataFrame.last DataFrame.lookup DataFrame.mad DataFrame.pad DataFrame.reindex_axis DataFrame.select
DataFrame.set_value DataFrame.slice_shift DataFrame.sortlevel DataFrame.swapaxes DataFrame.to_dense
DataFrame.to_gbq DataFrame.to_iceberg DataFrame.to_msgpack DataFrame.to_panel DataFrame.to_sparse
DataFrame.tshift DataFrameGroupBy.backfill DataFrameGroupBy.dtypes DataFrameGroupBy.fillna
DataFrameGroupBy.grouper DataFrameGroupBy.kurt DataFrameGroupBy.mad DataFrameGroupBy.pad
DataFrameGroupBy.tshift DatetimeIndex(closed) DatetimeIndex(end) DatetimeIndex(normalize)
DatetimeIndex(periods) DatetimeIndex(start) DatetimeIndex(verify_integrity) ExcelFile(io)
Index(fastpath) Index.asi8 Index.base Index.contains Index.data Index.dtype_str Index.flags
Index.format Index.get_duplicates Index.get_value Index.get_values Index.holds_integer
Index.is_all_dates Index.is_boolean Index.is_categorical Index.is_floating Index.is_integer
Index.is_interval Index.is_lexsorted_for_tuple Index.is_mixed Index.is_monotonic Index.is_numeric
Index.is_object Index.is_type_compatible Index.itemsize Index.replace Index.set_value Index.sort
Index.strides Index.summary Index.to_native_types IntervalIndex(fastpath) MultiIndex(_set_identity)
MultiIndex(dtype) MultiIndex(labels) PeriodIndex(end) PeriodIndex(ordinal) PeriodIndex(periods)
PeriodIndex(start) PeriodIndex(tz) RangeIndex(fastpath) Series(fastpath) Series.append
Series.as_blocks Series.as_matrix Series.asobject Series.backfill Series.base Series.blocks
Series.bool Series.clip_lower Series.clip_upper Series.compound Series.compress Series.consolidate
Series.convert_objects Series.data Series.first Series.from_array Series.from_arrow Series.from_csv
Series.ftype Series.ftypes Series.get_dtype_counts Series.get_ftype_counts Series.get_value
Series.get_values Series.imag Series.is_copy Series.is_monotonic Series.itemsize Series.iteritems
Series.ix Series.last Series.mad Series.nonzero Series.pad Series.ptp Series.put Series.ravel
Series.real Series.reindex_axis Series.select Series.set_value Series.slice_shift Series.sortlevel
Series.strides Series.swapaxes Series.to_dense Series.to_msgpack Series.to_sparse Series.tshift
Series.valid Series.view SeriesGroupBy.backfill SeriesGroupBy.fillna SeriesGroupBy.grouper
SeriesGroupBy.kurt SeriesGroupBy.mad SeriesGroupBy.pad SeriesGroupBy.tshift StringDtype(na_value)
TimedeltaIndex(closed) TimedeltaIndex(end) TimedeltaIndex(periods) TimedeltaIndex(start)
TimedeltaIndex(unit) TimedeltaIndex(verify_integrity) Timestamp(freq) Timestamp.freq
Timestamp.freqstr Timestamp.weekday_name agg(arg) agg(func_or_funcs) aggregate(arg)
aggregate(func_or_funcs) align(broadcast_axis) align(fill_axis) align(limit) align(method)
all(level) any(level) apply(broadcast) apply(convert_dtype) apply(reduce) bdate_range(closed)
between_time(include_end) between_time(include_start) bfill(downcast) concat(join_axes)
concat(union_categories) copy(dtype) copy(names) corrwith(axis) corrwith(min_periods) count(level)
cummax(axis) cummax(numeric_only) cummax(skipna) cummin(axis) cummin(numeric_only) cummin(skipna)
cumprod(axis) cumprod(numeric_only) cumprod(skipna) cumsum(axis) cumsum(numeric_only) cumsum(skipna)
date_range(ambiguous) date_range(closed) date_range(nonexistent) describe(datetime_is_numeric)
describe_option(_print_desc) describe_option(pat) diff(axis) eval(truediv) ewm(adjust) ewm(alpha)
ewm(axis) ewm(com) ewm(halflife) ewm(ignore_na) ewm(method) ewm(min_periods) ewm(span) ewm(times)
expanding(axis) expanding(center) expanding(method) expanding(min_periods) factorize(na_sentinel)
factorize(order) ffill(downcast) fillna(downcast) fillna(method) filter(cond) filter(na)
filter(self) fromisoformat(date_string) fromordinal(freq) get_group(obj) get_loc(method)
get_loc(tolerance) get_option(pat) get_slice_bound(kind) groupby(axis) groupby(squeeze) idxmax(axis)
idxmin(axis) infer_freq(warn) info(null_counts) interpolate(downcast) is_hashable(allow_slice)
join(suffixes) kurt(level) kurtosis(level) lreshape(label) map(arg) map(engine) map(func)
mask(errors) mask(raise_on_error) mask(try_cast) max(level) max(skipna) mean(level) mean(skipna)
median(level) median(skipna) min(level) min(skipna) pandas.Expr pandas.Float64Index
pandas.Int64Index pandas.NamedFunc pandas.Panel pandas.SparseArray pandas.SparseDataFrame
pandas.SparseSeries pandas.Term pandas.TimeGrouper pandas.UInt64Index pandas.WidePanel
pandas.api.types.is_any_int_dtype pandas.api.types.is_categorical pandas.api.types.is_datetimetz
pandas.api.types.is_extension_type pandas.api.types.is_floating_dtype pandas.api.types.is_interval
pandas.api.types.is_period pandas.api.types.is_sequence pandas.col pandas.datetime pandas.datetools
pandas.get_store pandas.groupby pandas.json pandas.lib pandas.match pandas.parser pandas.plot_params
pandas.pnow pandas.read_gbq pandas.read_iceberg pandas.read_msgpack pandas.scatter_matrix
pandas.to_msgpack pandas.tslib pandas.value_counts pct_change(axis) pct_change(limit) prod(level)
prod(skipna) product(level) query(engine) query(global_dict) query(level) query(local_dict)
query(parser) query(resolvers) rank(axis) read_csv(date_parser) read_csv(delim_whitespace)
read_csv(error_bad_lines) read_csv(infer_datetime_format) read_csv(keep_date_col)
read_csv(mangle_dupe_cols) read_csv(prefix) read_csv(squeeze) read_csv(tupleize_cols)
read_csv(verbose) read_csv(warn_bad_lines) read_excel(convert_float) read_excel(date_parser)
read_excel(mangle_dupe_cols) read_excel(squeeze) read_feather(nthreads) read_fwf(dtype_backend)
read_gbq(private_key) read_gbq(verbose) read_html(tupleize_cols) read_json(numpy)
read_parquet(to_pandas_kwargs) read_parquet(use_nullable_dtypes) read_pickle(path)
read_stata(encoding) read_table(date_parser) read_table(delim_whitespace)
read_table(error_bad_lines) read_table(infer_datetime_format) read_table(keep_date_col)
read_table(mangle_dupe_cols) read_table(prefix) read_table(squeeze) read_table(tupleize_cols)
read_table(verbose) read_table(warn_bad_lines) rename_axis(columns) replace(limit) replace(method)
resample(axis) resample(base) resample(closed) resample(convention) resample(fill_method)
resample(group_keys) resample(how) resample(kind) resample(label) resample(limit) resample(loffset)
resample(offset) resample(on) resample(origin) reset_option(pat) rolling(axis) rolling(center)
rolling(closed) rolling(method) rolling(min_periods) rolling(on) rolling(win_type) rolling(window)
select(axis) select(crit) select(self) sem(level) sem(skipna) set_axis(inplace) shift(axis)
skew(axis) skew(level) slice_indexer(kind) slice_locs(kind) sort_index(by) std(level) std(skipna)
sum(level) sum(skipna) take(axis) take(convert) take(is_copy) to_csv(line_terminator) to_csv(path)
to_csv(tupleize_cols) to_datetime(box) to_datetime(infer_datetime_format) to_excel(autofilter)
to_excel(encoding) to_excel(verbose) to_feather(fname) to_gbq(private_key) to_gbq(verbose)
to_latex(col_space) to_parquet(filesystem) to_parquet(fname) to_pickle(path)
to_records(convert_datetime64) to_stata(encoding) to_stata(fname) to_timedelta(box)
tz_localize(errors) update(raise_conflict) var(level) var(skipna) where(errors)
where(raise_on_error) where(try_cast)
""",
    "sklearn": """
ABCMeta(bases) ABCMeta(name) ABCMeta(namespace) ARDRegression(n_iter) ARDRegression(normalize)
AdaBoostClassifier(algorithm) AdaBoostClassifier(base_estimator) AdaBoostRegressor(base_estimator)
AgglomerativeClustering(affinity) AgglomerativeClustering(pooling_func)
BaggingClassifier(base_estimator) BaggingRegressor(base_estimator)
BaseDecisionTree(categorical_features) BaseDecisionTree(min_impurity_split)
BaseDecisionTree(presort) BaseEnsemble(base_estimator) BayesianRidge(n_iter)
BayesianRidge(normalize) Birch(copy) CountVectorizer.get_feature_names
DecisionTreeClassifier(categorical_features) DecisionTreeClassifier(min_impurity_split)
DecisionTreeClassifier(presort) DecisionTreeRegressor(categorical_features)
DecisionTreeRegressor(min_impurity_split) DecisionTreeRegressor(presort) DetCurveDisplay(name)
ElasticNet(normalize) ElasticNetCV(n_alphas) ElasticNetCV(normalize)
ExtraTreeClassifier(categorical_features) ExtraTreeClassifier(min_impurity_split)
ExtraTreeRegressor(categorical_features) ExtraTreeRegressor(min_impurity_split)
ExtraTreesClassifier(categorical_features) ExtraTreesClassifier(min_impurity_split)
ExtraTreesRegressor(categorical_features) ExtraTreesRegressor(min_impurity_split)
FeatureAgglomeration(affinity) FeatureHasher(non_negative) FunctionTransformer(pass_y)
GammaRegressor(l1_ratio) GradientBoostingClassifier(min_impurity_split)
GradientBoostingClassifier(presort) GradientBoostingRegressor(min_impurity_split)
GradientBoostingRegressor(presort) GridSearchCV(fit_params) GridSearchCV(iid)
HashingVectorizer(non_negative) IsolationForest(behaviour) KBinsDiscretizer(quantile_method)
KMeans(n_jobs) KMeans(precompute_distances) Lars(normalize) Lars(positive) LarsCV(normalize)
LarsCV(positive) Lasso(normalize) LassoCV(n_alphas) LassoCV(normalize) LassoLars(normalize)
LassoLarsCV(normalize) LassoLarsIC(normalize) LatentDirichletAllocation(n_topics)
LinearRegression(normalize) LinearRegression(tol) LogisticRegression(alpha)
LogisticRegression(multi_class) LogisticRegression(n_jobs) LogisticRegression(penalty)
LogisticRegressionCV(alphas) LogisticRegressionCV(multi_class) LogisticRegressionCV(penalty)
LogisticRegressionCV(use_legacy_attributes) MDS(dissimilarity) MDS(init) MDS(metric_mds)
MDS(metric_params) MLPRegressor(loss) MaxAbsScaler(clip) MiniBatchDictionaryLearning(n_iter)
MiniBatchSparsePCA(n_iter) MiniBatchSparsePCA(normalize_components) MultiTaskElasticNet(normalize)
MultiTaskElasticNetCV(n_alphas) MultiTaskElasticNetCV(normalize) MultiTaskLasso(normalize)
MultiTaskLassoCV(n_alphas) MultiTaskLassoCV(normalize) NMF(alpha) OneClassSVM(random_state)
OneHotEncoder(categorical_features) OneHotEncoder(n_values) OneHotEncoder(sparse)
OneHotEncoder.get_feature_names OrthogonalMatchingPursuit(normalize)
OrthogonalMatchingPursuitCV(normalize) ParamsDict(doc_link) ParamsDict(estimator_class)
PassiveAggressiveClassifier(n_iter) PassiveAggressiveRegressor(n_iter) Perceptron(n_iter)
PoissonRegressor(l1_ratio) PolynomialFeatures.get_feature_names
PrecisionRecallDisplay(estimator_name) PrecisionRecallDisplay(name) RANSACRegressor(base_estimator)
RANSACRegressor(residual_metric) RandomForestClassifier(categorical_features)
RandomForestClassifier(min_impurity_split) RandomForestRegressor(categorical_features)
RandomForestRegressor(min_impurity_split) RandomTreesEmbedding(min_impurity_split)
RandomizedSearchCV(fit_params) RandomizedSearchCV(iid) Ridge(normalize) RidgeCV(normalize)
RidgeCV(store_cv_values) RidgeClassifier(normalize) RidgeClassifierCV(normalize)
RidgeClassifierCV(store_cv_values) RocCurveDisplay(estimator_name) RocCurveDisplay(name)
SGDClassifier(n_iter) SGDRegressor(n_iter) SimpleImputer(verbose) SparsePCA(normalize_components)
SpectralBiclustering(n_jobs) SpectralCoclustering(n_jobs) SplineTransformer(handle_missing)
TSNE(n_iter) TSNE(square_distances) TfidfVectorizer.get_feature_names TfidfVectorizer.norm
TfidfVectorizer.smooth_idf TfidfVectorizer.sublinear_tf TfidfVectorizer.use_idf
TheilSenRegressor(copy_X) TweedieRegressor(l1_ratio) as_float_array(force_all_finite) auc(reorder)
brier_score_loss(labels) brier_score_loss(scale_by_half) brier_score_loss(y_prob)
check_X_y(force_all_finite) check_X_y(warn_on_dtype) check_array(force_all_finite)
check_array(warn_on_dtype) check_cv(random_state) check_cv(shuffle)
class_likelihood_ratios(raise_warning) class_likelihood_ratios(replace_undefined_by)
cohen_kappa_score(replace_undefined_by) column_or_1d(input_name) compute_class_weight(sample_weight)
config_context(enable_metadata_auto_requests) config_context(sparse_interface)
cross_val_predict(fit_params) cross_val_score(fit_params) cross_validate(fit_params)
d2_log_loss_score(y_proba) delayed(check_pickle) det_curve(drop_intermediate)
dict_learning_online(inner_stats) dict_learning_online(iter_offset) dict_learning_online(n_iter)
dict_learning_online(return_inner_stats) dict_learning_online(return_n_iter)
export_graphviz(fill_colors) fowlkes_mallows_score(sparse) hamming_loss(classes)
hamming_loss(labels) k_means(n_jobs) k_means(precompute_distances) learning_curve(fit_params)
linkage_tree(n_components) log_loss(eps) log_loss(y_proba) make_classification(return_X_y)
make_scorer(needs_proba) make_scorer(needs_threshold) make_sparse_coded_signal(data_transposed)
make_sparse_spd_matrix(dim) make_union(verbose_feature_names_out) mean_squared_error(squared)
mean_squared_log_error(squared) non_negative_factorization(alpha)
non_negative_factorization(regularization) pairwise_distances(force_all_finite)
pairwise_distances_argmin(batch_size) pairwise_distances_argmin_min(batch_size)
permutation_test_score(fit_params) plot_tree(fill_colors) plot_tree(rotate)
precision_recall_curve(probas_pred) resample(sample_weight)
set_config(enable_metadata_auto_requests) set_config(sparse_interface) sklearn.base.AttrsDict
sklearn.base.ParamsDict sklearn.base.ReprHTMLMixin sklearn.base.check_X_y sklearn.base.is_pandas_na
sklearn.base.is_scalar_nan sklearn.base.signature sklearn.base.validate_data
sklearn.datasets.fetch_mldata sklearn.datasets.load_boston sklearn.datasets.load_mlcomp
sklearn.datasets.mldata_filename sklearn.decomposition.RandomizedPCA
sklearn.feature_extraction.text.Real sklearn.feature_extraction.text.SCIPY_VERSION_BELOW_1_12
sklearn.feature_extraction.text.VectorizerMixin sklearn.feature_extraction.text.deprecated
sklearn.feature_extraction.text.unicode_literals sklearn.feature_extraction.text.xrange
sklearn.impute.IterativeImputer sklearn.linear_model.Hinge sklearn.linear_model.Huber
sklearn.linear_model.Log sklearn.linear_model.ModifiedHuber
sklearn.linear_model.PassiveAggressiveClassifier sklearn.linear_model.PassiveAggressiveRegressor
sklearn.linear_model.RandomizedLasso sklearn.linear_model.RandomizedLogisticRegression
sklearn.linear_model.SquaredLoss sklearn.linear_model.lasso_stability_path
sklearn.linear_model.logistic_regression_path sklearn.logger sklearn.manifold.ClassicalMDS
sklearn.metrics.SCORERS sklearn.metrics.calinski_harabaz_score
sklearn.metrics.confusion_matrix_at_thresholds sklearn.metrics.d2_brier_score
sklearn.metrics.jaccard_similarity_score sklearn.metrics.metric_at_thresholds
sklearn.metrics.plot_confusion_matrix sklearn.metrics.plot_precision_recall_curve
sklearn.metrics.plot_roc_curve sklearn.mixture.DPGMM sklearn.mixture.GMM sklearn.mixture.VBGMM
sklearn.mixture.distribute_covar_matrix_to_match_covariance_type
sklearn.mixture.log_multivariate_normal_density sklearn.mixture.sample_gaussian
sklearn.model_selection.fit_grid_point sklearn.naive_bayes.BaseDiscreteNB sklearn.naive_bayes.BaseNB
sklearn.naive_bayes.Hidden sklearn.naive_bayes.StrOptions sklearn.naive_bayes.check_X_y
sklearn.naive_bayes.check_array sklearn.naive_bayes.check_consistent_length
sklearn.naive_bayes.column_or_1d sklearn.naive_bayes.deprecated sklearn.naive_bayes.get_namespace
sklearn.naive_bayes.get_namespace_and_device sklearn.naive_bayes.issparse
sklearn.naive_bayes.logsumexp sklearn.naive_bayes.move_to sklearn.naive_bayes.size
sklearn.neighbors.DistanceMetric sklearn.neighbors.LSHForest sklearn.pipeline.CallbackSupportMixin
sklearn.pipeline.METHODS sklearn.pipeline.Memory sklearn.pipeline.check_pandas_support
sklearn.pipeline.contextmanager sklearn.pipeline.copy sklearn.pipeline.get_namespace
sklearn.pipeline.get_namespace_and_device sklearn.pipeline.if_delegate_has_method
sklearn.preprocessing.Imputer sklearn.setup_module sklearn.utils.IS_PYPY sklearn.utils.Path
sklearn.utils.Sequence sklearn.utils.axis0_safe_slice sklearn.utils.check_matplotlib_support
sklearn.utils.check_pandas_support sklearn.utils.compress sklearn.utils.contextmanager
sklearn.utils.cpu_count sklearn.utils.get_chunk_n_rows sklearn.utils.get_config
sklearn.utils.import_module sklearn.utils.indices_to_mask sklearn.utils.is_scalar_nan
sklearn.utils.islice sklearn.utils.issparse sklearn.utils.itemgetter sklearn.utils.msg
sklearn.utils.np_version sklearn.utils.parallel_backend sklearn.utils.parse_version
sklearn.utils.register_parallel_backend sklearn.utils.safe_indexing sklearn.utils.suppress
sklearn.utils.threadpool_info sklearn.utils.tosequence transform(copy) validation_curve(fit_params)
""",
    "matplotlib": """
Annotation(s) Axes(rect) BackendFilter(boundary) BackendFilter(module) BackendFilter(names)
BackendFilter(qualname) BackendFilter(start) BackendFilter(type) BackendFilter(value) Colormap(bad)
Colormap(over) Colormap(under) Enum(value) LogLocator(numdecs) MouseButton(boundary)
MouseButton(module) MouseButton(names) MouseButton(qualname) MouseButton(start) MouseButton(type)
MouseButton(value) ScalarFormatter(usetex) ScalarMappable(colorizer) acorr(hold)
angle_spectrum(hold) arrow(hold) axhline(hold) axhspan(hold) axvline(hold) axvspan(hold)
boxplot(hold) boxplot(labels) boxplot(manage_xticks) boxplot(orientation) broken_barh(align)
broken_barh(hold) cohere(hold) csd(hold) errorbar(elinestyle) errorbar(hold) eventplot(hold)
figimage(colorizer) fill_between(hold) fill_betweenx(hold) get(property) get_backend(auto_select)
getp(property) grid(b) hexbin(colorizer) hexbin(hold) hist(hold) hist(normed) hist2d(hold)
hist2d(normed) hlines(hold) imshow(colorizer) imshow(hold) imshow(imlim) imshow(shape)
magnitude_spectrum(hold) matplotlib.cm.Grays_r matplotlib.cm.LUTSIZE matplotlib.cm.MutableMapping
matplotlib.cm.absolute_import matplotlib.cm.berlin matplotlib.cm.berlin_r matplotlib.cm.bivar_cmaps
matplotlib.cm.cmap_d matplotlib.cm.cmapname matplotlib.cm.division matplotlib.cm.get_cmap
matplotlib.cm.gist_grey_r matplotlib.cm.gist_yerg_r matplotlib.cm.grey_r matplotlib.cm.managua
matplotlib.cm.managua_r matplotlib.cm.multivar_cmaps matplotlib.cm.okabe_ito
matplotlib.cm.okabe_ito_r matplotlib.cm.print_function matplotlib.cm.register_cmap
matplotlib.cm.revcmap matplotlib.cm.unicode_literals matplotlib.cm.unregister_cmap
matplotlib.cm.vanimo matplotlib.cm.vanimo_r matplotlib.pyplot.Colorizer
matplotlib.pyplot.ColorizingArtist matplotlib.pyplot.IO matplotlib.pyplot.Number
matplotlib.pyplot.SubplotTool matplotlib.pyplot.absolute_import matplotlib.pyplot.available_backends
matplotlib.pyplot.colors matplotlib.pyplot.dedent matplotlib.pyplot.deprecated
matplotlib.pyplot.division matplotlib.pyplot.get_scale_docs matplotlib.pyplot.grouped_bar
matplotlib.pyplot.hold matplotlib.pyplot.is_numlike matplotlib.pyplot.ishold matplotlib.pyplot.over
matplotlib.pyplot.pie_label matplotlib.pyplot.plot_date matplotlib.pyplot.plotfile
matplotlib.pyplot.plotting matplotlib.pyplot.print_function matplotlib.pyplot.pylab_setup
matplotlib.pyplot.register_cmap matplotlib.pyplot.requested_backend matplotlib.pyplot.silent_list
matplotlib.pyplot.spectral matplotlib.pyplot.unicode_literals matplotlib.pyplot.warn_deprecated
new_figure_manager(num) pcolor(colorizer) pcolormesh(colorizer) phase_spectrum(hold) pie(hold)
plot_date(hold) psd(hold) savefig(fname) scatter(colorizer) scatter(hold) scatter(verts)
set_loglevel(level) specgram(hold) stackplot(hatch) stem(use_line_collection) streamplot(hold)
streamplot(integration_max_error_scale) streamplot(integration_max_step_scale)
streamplot(num_arrows) subplot_mosaic(layout) text(withdash) title(s) violinplot(facecolor)
violinplot(hold) violinplot(linecolor) violinplot(orientation) vlines(hold) xcorr(hold) xlabel(s)
ylabel(s)
""",
}
