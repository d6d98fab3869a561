"""The built-in items, as a LaTeX source, and the words of random text. Model-written."""

_WORDS = """the the the the of of of and and a a to to in in is is that for we with as by on are
this be it an which from at or can not each has have if then all one two three these where when
than only also more most such both between under over after before into through without since thus
however because while every some any no its their our may must will was were been does let given
above below first second last next same other large small high low long short new early late
model method result value function number order point line field space time rate energy system
data sample error bound limit term case form state mean measure set group graph edge node path
matrix vector norm weight layer signal noise wave force mass heat flow pressure surface volume
angle curve circle series sum product ratio factor root power degree proof theorem lemma example
table figure section chapter page book letter archive report survey study theory problem question
answer solution equation condition estimate average variance density frequency length width depth
cell protein tissue patient dose trial water river soil crop market price trade labour city court
show find define assume obtain compare observe compute follow hold apply remain increase decrease
depend describe consider suppose reduce choose solve verify explain require suggest yield converge
shows gives holds follows becomes implies measured known fixed chosen observed defined bounded
linear random finite stable simple exact local global smooth positive negative constant equal
general natural optimal typical initial final total partial discrete continuous independent
nearly always often rarely slowly quickly exactly clearly directly strictly jointly roughly"""
WORDS = _WORDS.split()

SOURCE = r"""
\newcommand{\R}{\mathbb{R}} \newcommand{\E}{\mathbb{E}} \DeclareMathOperator{\tr}{tr}
\section{Preliminaries} \section{A bound on the error} \section{Results and discussion}

Let $f\colon\R^n\to\R$ be convex, and suppose that $\|\nabla f(x)\|\le L$ for every $x$.
The sequence $(a_n)$ is \emph{Cauchy} if $|a_m-a_n|<\varepsilon$ once $m,n\ge N$.
A tree on $n$ vertices has exactly $n-1$ edges. Every prime $p>3$ satisfies $p^2\equiv1\pmod{24}$.
We heated the sample to $450^\circ$ and held it there for $t=30$ minutes.
The estimator $\hat\theta_n$ is unbiased, and its variance falls as $O(1/n)$.
By Lemma~\ref{a}, the kernel of $\varphi$ is a normal subgroup of $G$.
Sorting takes $\Theta(n\log n)$ comparisons in the worst case~\cite{b}.
The difference was significant ($p<0.01$) in 12 of the 40 plots, or 30\%.
Here $\lambda_1\ge\dots\ge\lambda_d$ are the eigenvalues of $A^\top A$.
A \textbf{martingale} satisfies $\E[X_{t+1}\mid\mathcal{F}_t]=X_t$ at all times.
For $\mathrm{Re}\,s>1$ the series $\sum_{n\ge1}n^{-s}$ converges absolutely.
The Poincar\'e inequality gives $\|u-\bar u\|_2\le C\|\nabla u\|_2$ on $\Omega$.
About $3.2\times10^{4}$ events passed the cut---far more than the ``quiet'' runs of 1968--71.

\[ \int_{-\infty}^{\infty}e^{-x^2/2\sigma^2}\,dx=\sigma\sqrt{2\pi} \]
\[ x=\frac{-b\pm\sqrt{b^2-4ac}}{2a} \]
\[ (x+y)^n=\sum_{k=0}^{n}\binom{n}{k}x^ky^{n-k} \]
\[ i\hbar\frac{\partial\psi}{\partial t}=-\frac{\hbar^2}{2m}\nabla^2\psi+V\psi \]
\[ P(A\mid B)=\frac{P(B\mid A)\,P(A)}{\sum_jP(B\mid A_j)\,P(A_j)} \]
\[ \hat w=\operatorname*{arg\,min}_{w\in\R^d}\|Xw-y\|^2+\lambda\|w\|_1 \]
\[ \lim_{n\to\infty}\left(1+\frac{x}{n}\right)^n=e^x \]
\[ \oint_{\partial S}\mathbf{B}\cdot d\boldsymbol\ell=\mu_0\iint_S\mathbf{J}\cdot d\mathbf{A} \]
\[ R(\theta)=\begin{pmatrix}\cos\theta&-\sin\theta\\\sin\theta&\cos\theta\end{pmatrix} \]
\[ |x|=\begin{cases}x&\text{if }x\ge0,\\-x&\text{otherwise.}\end{cases} \]
\[ \underbrace{1+1+\cdots+1}_{n\text{ times}}=\tr(I_n) \]
\begin{align} \operatorname{Var}(X)&=\E\big[(X-\mu)^2\big]\\&=\E[X^2]-\mu^2 \end{align}
\begin{align} \dot x&=\alpha x-\beta xy\\ \dot y&=\delta xy-\gamma y \end{align}
\begin{gather} F_0=0,\quad F_1=1\\ F_n=F_{n-1}+F_{n-2} \end{gather}

\begin{itemize} \item The distance $d(x,y)$ is zero only when $x=y$. \item It is symmetric.
\item It obeys $d(x,z)\le d(x,y)+d(y,z)$. \end{itemize}
\begin{enumerate} \item Weigh the dry flask. \item Add the solvent: \begin{itemize}
\item water, for salts; \item ethanol, for oils. \end{itemize} \item Record the mass $m_2$.
\end{enumerate}
\begin{itemize} \item \textbf{Recall} is the share of true cases that are found.
\item \textbf{Precision} is the share of findings that are true. \end{itemize}

\begin{table} \caption{The cost of three ways to sort $n$ keys.} \begin{tabular}{lcc} \hline
Method & Time & Extra space \\ \hline Insertion & $O(n^2)$ & $O(1)$ \\
Merge & $O(n\log n)$ & $O(n)$ \\ Heap & $O(n\log n)$ & $O(1)$ \\ \hline \end{tabular} \end{table}
\begin{table} \caption{Yield by site and season, in tonnes.} \begin{tabular}{|l|l|r|r|} \hline
\multirow{2}{*}{Site} & \multirow{2}{*}{Soil} & \multicolumn{2}{c|}{Season} \\ \cline{3-4}
& & Wet & Dry \\ \hline North & Clay & 4.12 & 2.87 \\ South & Loam & \textbf{5.03} & 3.40 \\ \hline
\end{tabular} \end{table}
\begin{tabular}{c|cc} $p$ & $\neg p$ & $p\vee\neg p$ \\ \hline 0 & 1 & 1 \\ 1 & 0 & 1 \end{tabular}

\begin{algorithm} \caption{Greatest common divisor} \begin{algorithmic}
\Require integers $a\ge b\ge0$ \While{$b\ne0$} \State $(a,b)\gets(b,a\bmod b)$ \EndWhile
\State \Return $a$ \end{algorithmic} \end{algorithm}
\begin{algorithm} \caption{Bisection} \begin{algorithmic} \Repeat \State $c\gets(a+b)/2$
\If{$f(a)f(c)<0$} \State $b\gets c$ \Comment{the root is on the left} \Else \State $a\gets c$
\EndIf \Until{$b-a<\epsilon$} \end{algorithmic} \end{algorithm}
"""
